"""Lesson 1: persistence."""
