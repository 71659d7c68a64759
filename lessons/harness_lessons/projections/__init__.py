"""Lesson 2: projections and queries."""
