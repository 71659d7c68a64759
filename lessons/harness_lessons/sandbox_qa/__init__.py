"""Lesson 4: sandbox QA."""
