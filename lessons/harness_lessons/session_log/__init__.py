"""Lesson 0: the session log."""
