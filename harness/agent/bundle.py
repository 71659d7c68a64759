"""What ships is not the source but a bundle: a zip file with a copy of it, and a marker of that copy."""

import hashlib
import importlib.util
import json
import sys
import zipfile
import zipimport
from collections.abc import Mapping
from pathlib import Path

from harness.agent.loop import Agent
from harness.agent.settings import read_configuration

FORMAT = 1
LOADED = "plugin/loaded"  # the log's record of which build ran


def current_sources() -> dict[str, str]:
    """The plugin, and the scheduler that it carries, as they are now."""
    here = Path(__file__).parent
    plugin = (here / "plugin.py").read_text(encoding="utf-8")
    return {
        "__init__.py": plugin.replace("from harness.scheduler import", "from .scheduler import"),
        "scheduler.py": (here.parent / "scheduler.py").read_text(encoding="utf-8"),
    }


def build_marker(sources: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps(dict(sources), sort_keys=True).encode()).hexdigest()[:12]


def build_bundle(path: Path, sources: Mapping[str, str] | None = None) -> Path:
    sources = current_sources() if sources is None else sources
    marker = build_marker(sources)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as bundle:
        bundle.writestr("manifest.json", json.dumps({"format": FORMAT, "build": marker}))
        for name, text in sources.items():
            bundle.writestr(f"plugin_{marker}/{name}", text)
    return path


def load_plugins(agent: Agent, folder: Path) -> None:
    """Install the bundles that the agent directory names, if it trusts the agent's workspace."""
    settings, trust = read_configuration(folder)
    if settings.plugins and not (agent.workspace and trust.covers(agent.workspace.resolve())):
        raise ValueError(f"plugins run only in a trusted project, and {folder / 'trust.json'} lacks {agent.workspace}")
    for path in (folder / name for name in settings.plugins):
        marker = _read_marker(path)
        importer = zipimport.zipimporter(str(path))
        importer.invalidate_caches()  # The file may have been rebuilt since this process last read it.
        spec = importer.find_spec(f"plugin_{marker}")
        if spec is None:
            raise ValueError(f"{path} lacks the code of build {marker}: rebuild it")
        plugin = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        importer.exec_module(plugin)
        plugin.install(agent, settings)
        agent.session.append(LOADED, {"bundle": path.name, "build": marker}, ignorable=True)


def _read_marker(path: Path) -> str:
    try:
        with zipfile.ZipFile(path) as bundle:
            manifest = json.loads(bundle.read("manifest.json"))
        version, marker = manifest["format"], str(manifest["build"])
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is not a plugin bundle: {error}") from None
    if version != FORMAT:
        raise ValueError(f"{path} is a bundle of format {version}, and this agent loads format {FORMAT}")
    return marker
