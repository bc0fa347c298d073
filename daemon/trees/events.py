"""What a tree has heard since its last refresh, and what that refresh then has to look at."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class Events:
    """Paths are relative to the root, which is "". Once a refresh has taken them, nobody changes them."""

    files: set[str] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)
    # Paths on which only git's own word will do.
    doubted: set[str] = field(default_factory=set)
    # Folders whose tracked files have yet to be checked for hard links.
    links_unchecked: set[str] = field(default_factory=set)
    # Nothing that is known of the files can be relied on.
    everything: bool = False
    # The rest is in the git folders: the paths of refs, and folders that came or went, as (git folder, path).
    refs: set[str] = field(default_factory=set)
    git_folders: set[tuple[str, str]] = field(default_factory=set)
    index: bool = False
    config: bool = False
    operation: bool = False
    stashes: bool = False

    @property
    def is_broad(self) -> bool:
        return self.everything or self.config or bool(self.folders or self.links_unchecked)

    @property
    def is_only_files(self) -> bool:
        return bool(self.files) and not (self.is_broad or self.refs or self.index)


@dataclass(slots=True)
class Scope:
    """The part of a tree that a refresh has looked at again."""

    files: set[str]
    folders: set[str]
    everything: bool
    marker_folders: set[str] = field(default_factory=set)

    @property
    def prefixes(self) -> tuple[str, ...]:
        return ("",) if self.everything else tuple(folder + "/" for folder in self.folders)
