"""Bytes, frames, packed rows and the dialects of dsh. Lesson 1 can be read without opening this folder."""
