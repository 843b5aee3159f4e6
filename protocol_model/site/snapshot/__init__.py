"""A live pool, as its ads show it. docs/snapshots.md has the method."""

from protocol_model.site.snapshot.files import Snapshot, read_snapshot

__all__ = ["Snapshot", "read_snapshot"]
