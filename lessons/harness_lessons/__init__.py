"""The lessons: a folder each, and in it a file for each exercise. docs/authoring.md says how to add one."""
