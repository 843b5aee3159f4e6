"""Where a release's defaults differ from those built into the library that reads configs."""

from protocol_model.protocol.release import Release

DEFAULTS: dict[Release, dict[str, str]] = {release: {} for release in Release}
