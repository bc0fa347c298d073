"""What to limit a status to, so that it says of some paths what a full one would."""

from ....state.base.paths import parent_of
from ...watching.folders import topmost
from .triage import View

# Git matches every index entry against every pathspec, so a long list is slower than a full status.
_MOST_PATHSPECS = 32


def pathspecs_for(view: View, paths: set[str], all_staged: bool) -> list[str] | None:
    """None calls for a full status."""
    rows, index = view.rows, view.index
    if paths or all_staged:
        paths = paths | rows.to_ask_with(all_staged)
    if not paths:
        return []
    only_full = view.config.finds_copies or rows.conflicts
    if only_full or "" in paths or len(paths) > 100 * _MOST_PATHSPECS:
        return None
    if not (view.config.exact_names or all(view.spellings.is_alone(path.rstrip("/")) for path in paths)):
        return None
    tops = {rows.folder_row_above(path) or path for path in (path.rstrip("/") for path in paths)}
    tops = set(topmost(set(map(index.widen, tops))))
    # A pathspec matches nothing in a folder that is one entry. Git also makes those as it reads a full index.
    if any(map(index.in_sparse_folder, tops)):
        return None
    if view.config.wants_sparse_index and any(map(index.may_be_made_sparse, tops)):
        return None
    # Many files in few folders are asked about by folder.
    while len(tops) > _MOST_PATHSPECS:
        deepest = max(top.count("/") for top in tops)
        tops = set(topmost({parent_of(top) if top.count("/") == deepest else top for top in tops}))
    return None if "" in tops else sorted(tops)
