from tests.sandbox.conftest import temp  # noqa: F401  (each test must leave its temp folder empty)
