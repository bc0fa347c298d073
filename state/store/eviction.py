"""Holds the store to its size. What takes the most room makes way first, so a log or a build pushes out only itself."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum

from .database import PAGE, Store

# Other processes write too, so the size is measured again after this much.
_LONGEST_UNMEASURED = 1 << 20
# Each round reads the whole list of contents, so it frees more than is asked for.
_SHARE_FREED = 0.1
# A folder or file that holds this share of the store pays for new room.
_HOG_SHARE = 0.125
# Of the mean size.
_SMALL_SHARE = 0.1
_ROUNDS = 40


class Worth(IntEnum):
    SUPERSEDED = 0
    STANDING = 1
    RESCUED = 2


@dataclass
class _Family:
    """A whole content and those that are kept as differences from it. They go together."""

    path: str = ""
    size: int = 0
    newest: int = 0
    worth: Worth = Worth.SUPERSEDED
    members: list[str] = field(default_factory=list)


def make_room(store: Store, size: int) -> bool:
    """Returns whether `size` more bytes fit. It may commit."""
    # Rows do not fill their pages.
    size += min(size, PAGE)
    if store.spare < size:
        for _ in range(_ROUNDS):
            spare = store.capacity - store.used
            if spare >= size or not _evict(store, size - spare + int(store.capacity * _SHARE_FREED)):
                break
        if store.number("PRAGMA page_count") * PAGE > store.capacity + store.largest_blob // 4:
            shrink(store)  # The limit has been lowered.
        store.spare = min(store.capacity - store.used, max(size, _LONGEST_UNMEASURED))
    store.spare -= size
    return store.spare >= 0


def remove_contents(store: Store, contents: Iterable[str]) -> None:
    for content in contents:
        store.begin()
        store.sql.execute("DELETE FROM blobs WHERE id = (SELECT blob FROM contents WHERE id = ?)", (content,))
        store.sql.execute("DELETE FROM contents WHERE id = ?", (content,))
        store.commit_if_large(2 * PAGE)
    store.erasures += 1


def remove_steps(store: Store, steps: Iterable[int]) -> None:
    for step in steps:
        store.begin()
        rows = store.sql.execute("DELETE FROM changes WHERE step = ?", (step,)).rowcount
        store.sql.execute("DELETE FROM calls WHERE step = ?", (step,))
        store.sql.execute("DELETE FROM steps WHERE id = ?", (step,))
        store.commit_if_large(PAGE + 400 * rows)


def _evict(store: Store, wanted: int) -> bool:
    """Returns whether anything went."""
    families = _families(store)
    rescued = [family for family in families if family.worth == Worth.RESCUED]
    others = [family for family in families if family.worth != Worth.RESCUED]
    records = store.used - sum(family.size for family in families)
    removed = (
        (records > store.capacity // 2 and _evict_records(store))
        or _evict_families(store, _of_the_hog(others), wanted)
        or _evict_records(store)
        or _evict_families(store, _of_the_hog(rescued), wanted)
    )
    store.commit()
    return removed


def _families(store: Store) -> list[_Family]:
    standing = {content for row in store.sql.execute("SELECT content, staged FROM files") for content in row}
    lost = "SELECT before_content FROM steps CROSS JOIN changes ON step = id WHERE kind = 'loss'"
    rescued = {content for (content,) in store.sql.execute(lost)}
    families: dict[str, _Family] = {}
    for content, path, base, size, kept_at, _ in store.sql.execute("SELECT * FROM contents"):
        family = families.setdefault(base or content, _Family(os.fsdecode(path)))
        worth = Worth.RESCUED if content in rescued else Worth.STANDING if content in standing else Worth.SUPERSEDED
        family.size += size
        family.newest = max(family.newest, kept_at)
        family.worth = max(family.worth, worth)
        family.members.append(content)
    return list(families.values())


def _hog(sizes: Counter[str]) -> str:
    """The deepest file or folder that holds a large share, followed by a slash."""
    threshold, prefix = sizes.total() * _HOG_SHARE, "/"
    while True:
        children: Counter[str] = Counter()
        for path, size in sizes.items():
            if path.startswith(prefix):
                children[path[len(prefix) :].partition("/")[0]] += size
        if not children:
            return prefix
        name, size = children.most_common(1)[0]
        if size < threshold:
            return prefix
        prefix += f"{name}/"


def _of_the_hog(families: list[_Family]) -> list[_Family]:
    sizes: Counter[str] = Counter()
    for family in families:
        sizes[family.path] += family.size
    hog = _hog(sizes)
    return [family for family in families if f"{family.path}/".startswith(hog)]


def _evict_families(store: Store, families: list[_Family], wanted: int) -> bool:
    doomed: list[str] = []
    # Output may be strewn among the sources. Those are far smaller, and would free little.
    small = _SMALL_SHARE * sum(family.size for family in families) / max(len(families), 1)
    for family in sorted(families, key=lambda family: (family.size < small, family.worth, family.newest)):
        if wanted <= 0:
            break
        doomed += family.members
        wanted -= family.size
    if doomed:
        remove_contents(store, doomed)
    return bool(doomed)


def _evict_records(store: Store) -> bool:
    """The older half of the memories, which can be rebuilt, or of the steps of the busiest file or folder."""
    memories = store.number("SELECT count(*) FROM memories")
    if store.number("SELECT sum(length(memory)) FROM memories") > store.capacity // 8:
        store.begin()
        oldest = "SELECT id FROM memories ORDER BY id LIMIT ?"
        store.sql.execute(f"DELETE FROM memories WHERE id IN ({oldest})", (memories // 2 + 1,))
        return True
    ordinary = "FROM changes JOIN steps ON id = step WHERE kind != 'loss'"
    counts = store.sql.execute(f"SELECT path, count(*) {ordinary} GROUP BY path")
    hog = os.fsencode(_hog(Counter({os.fsdecode(path): count for path, count in counts}))[:-1])
    within = "(path = ?1 OR (path > ?2 AND path < ?3))"
    place = hog, hog + b"/", hog + b"0"
    rows = store.sql.execute(f"SELECT step, path {ordinary} AND {within} ORDER BY step", place).fetchall()
    doomed = rows[: (len(rows) + 1) // 2]
    for row in doomed:
        store.begin()
        store.sql.execute("DELETE FROM changes WHERE step = ? AND path = ?", row)
        store.commit_if_large(1000)
    emptied = "SELECT id FROM steps WHERE NOT EXISTS (SELECT 1 FROM changes WHERE step = id)"
    remove_steps(store, [step for (step,) in store.sql.execute(emptied).fetchall()])
    return bool(doomed)


def shrink(store: Store) -> None:
    """Gives free pages back to the file system, a few at a time, since they pass through the log."""
    free = store.number("PRAGMA freelist_count")
    for _ in range(0, free, 32):
        store.sql.executescript("PRAGMA incremental_vacuum(32)")
    if free:
        store.sql.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
