"""The run folder."""

from shijin.store.folder import is_run, reading, rehearsing, writing
from shijin.store.manifest import manifest, write_manifest
from shijin.store.tables import Entry, Store

__all__ = ["Entry", "Store", "is_run", "manifest", "reading", "rehearsing", "write_manifest", "writing"]
