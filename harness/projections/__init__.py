"""Two ways to read logs: projections keep values up to date, and queries find events (lesson 2)."""

from harness.projections.cache import ProjectionCache
from harness.projections.corpus import Corpus
from harness.projections.documents import fold_surface
from harness.projections.registry import Registry
from harness.projections.search import SearchIndex
from harness.projections.standard import STANDARD_UNITS
from harness.projections.unit import Snapshot, Unit, refold

__all__ = [
    "STANDARD_UNITS",
    "Corpus",
    "ProjectionCache",
    "Registry",
    "SearchIndex",
    "Snapshot",
    "Unit",
    "fold_surface",
    "refold",
]
