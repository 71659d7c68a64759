"""Lesson 6: the clinic."""
