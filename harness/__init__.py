"""A small agent runtime, written to be read and broken. Start with `harness.session`."""
