"""The states of a repository in which its events and its index do not tell what git will say."""

from ...tasks import paced
from ...watching.watcher import Unwatchable
from .config import Config
from .index import Index
from .porcelain import Row
from .spellings import Spellings


def check_config(config: Config) -> None:
    if config.kept_elsewhere:
        raise Unwatchable(f"{config.kept_elsewhere} has git keep its data in a place that is not watched.")


def check_index(config: Config, index: Index) -> None:
    """Git makes the shared part sparse before it joins the two. Then it fails, or sees other entries than there are."""
    if config.wants_sparse_index and (config.wants_split_index or index.is_split):
        raise Unwatchable(
            "Git can misread an index that is both split and sparse.",
            "Set index.sparse to false, or unset core.splitIndex and run `git update-index --no-split-index`.",
        )


async def check_rows(rows: dict[str, Row], index: Index) -> None:
    """Git 2.39 can commit a folder twice in one tree. Then a path's row depends on the entries before it."""
    async for path in paced(sorted(path for path, row in rows.items() if row.staged == "D"), 200):
        if (entry := index.entry(path)) and entry.plain:
            raise Unwatchable(f"Git calls {path!r} deleted, though its index has it.", "Check HEAD with `git fsck`.")


async def check_submodules(config: Config, index: Index, spellings: Spellings) -> None:
    """Git takes a submodule for a tracked folder that differs only in case, and lists the files inside it."""
    async for submodule in paced(sorted(index.gitlinks) if config.ignores_case else (), 50):
        if twins := spellings.folders_in_index(submodule):
            raise Unwatchable(
                f"Git takes the submodule {submodule!r} for the folder {twins[0]!r}.", "Rename one of the two."
            )
