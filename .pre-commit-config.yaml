# The project's own tools, at the versions that CI uses. Set up with `uvx pre-commit install`.
exclude: ^(data|tests/samples)/
repos:
  - repo: local
    hooks:
      - {id: ruff, name: ruff check, entry: uv run ruff check --fix --force-exclude, language: system, types: [python]}
      - {id: format, name: ruff format, entry: uv run ruff format --force-exclude, language: system, types: [python]}
      - {id: mypy, name: mypy, entry: uv run mypy, language: system, types: [python], pass_filenames: false}
      - {id: notebooks, name: stale notebooks, entry: uv run harness build --check, language: system, pass_filenames: false}
      - {id: translations, name: stale translations, entry: uv run harness translate --check, language: system, pass_filenames: false}
