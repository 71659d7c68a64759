"""Lesson 5: memory resilience."""
