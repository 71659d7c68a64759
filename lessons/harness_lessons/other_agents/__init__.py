"""Lesson 8: other agents' logs."""
