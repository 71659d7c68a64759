"""Lesson 7: build your own."""
