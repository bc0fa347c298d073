"""Which files the user lets the timeline keep, and for how long."""

import os

from ..base.errors import LookoutError
from ..base.files import read_user_file
from ..base.paths import settings_file
from ..settings import Settings, load_settings, pattern_spec


class Policy:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.days = settings.timeline.days
        self.limit = int(settings.timeline.max_megabytes * 1_000_000)
        patterns = settings.timeline.exclude
        self._excluded = pattern_spec(patterns, "timeline.exclude") if patterns else None
        self._varies_by_folder = any("timeline" in project.features for project in settings.projects.values())

    def is_on(self, folder: str) -> bool:
        if self._varies_by_folder:
            return self._settings.for_folder(folder).features["timeline"]
        return self._settings.features.get("timeline", True)

    def keeps(self, root: str, path: str) -> bool:
        """`path` is absolute, in the working tree at `root`."""
        if self._excluded and self._excluded.match_file(path[len(root) + 1 :]):
            return False
        return self.is_on(os.path.dirname(path))


def load_policy(previous: Policy | None = None) -> Policy:
    """Never raises. Settings with a mistake may exclude a secret or allow a larger store, so neither is guessed at."""
    try:
        return Policy(load_settings())
    except LookoutError:
        if previous:
            return previous
    try:
        speaks_of_timeline = b"timeline" in (read_user_file(settings_file()) or b"")
    except LookoutError:
        speaks_of_timeline = True
    policy = Policy(Settings(features={"timeline": not speaks_of_timeline}))
    if speaks_of_timeline:
        policy.days, policy.limit = 36_500, 1 << 50
    return policy
