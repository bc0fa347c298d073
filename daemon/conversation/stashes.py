"""A dropped stash is read from git afterwards. One whose objects a command may destroy too is kept beforehand."""

import os

from msgspec.structs import replace

from ...state.rules.shell.places import names, removed_paths
from ...state.rules.shell.runs import check_run
from ...state.store.memory import StashedFile
from ...state.store.records import content_id
from ..record.git_objects import read_blob, stashed_files
from ..trees.git.index import GITLINK
from ..trees.tree import Tree
from .context import Context

_MOST_KEPT = 300


async def files_in_stash(tree: Tree | None, stash: str) -> list[StashedFile]:
    files = await stashed_files(tree, stash)
    return [
        StashedFile(name, file.new_blob, file.new_mode, file.old_blob)
        for name, file in files.items()
        if file.new_blob and file.new_mode != GITLINK
    ]


def _may_destroy_objects(root: str, command: str, cwd: str) -> bool:
    def runs(*commands: str) -> bool:
        return bool(check_run(command, commands, True, cwd))

    if names(removed_paths(command, cwd), f"{root}/.git/objects"):
        return os.path.isdir(f"{root}/.git")
    return runs("git gc", "git prune") and runs("git stash", "git reflog")


async def keep_endangered_stashes(context: Context, command: str) -> None:
    for root, tree in context.scene.trees.items():
        stashes = tree.snapshot.stashes if tree.snapshot else ()
        if not (stashes and _may_destroy_objects(root, command, context.scene.cwd)):
            continue
        listed, room = {}, _MOST_KEPT
        for stash in stashes:
            files = await files_in_stash(tree, stash)
            listed[stash] = (*[await _kept(context, tree, file) for file in files[:room]], *files[room:])
            room = max(room - len(files), 0)
        context.memory.trees[root] = replace(context.memory.trees[root], endangered_stashes=listed)
        context.store.commit()


async def _kept(context: Context, tree: Tree, file: StashedFile) -> StashedFile:
    if (data := await read_blob(tree, file.content)) is None:
        return file
    context.recorder.keep(tree.root, f"{tree.root}/{file.name}", data)
    return replace(file, content=content_id(data))
