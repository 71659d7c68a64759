"""Makes `pytest --nbval-lax` fail once for each core exercise that is not solved yet."""

pytest_plugins = ["harness.course.pytest_plugin"]
