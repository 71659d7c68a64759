"""Lesson 3: logged state."""
