"""The record knows a huge untracked folder only as a whole. This tells of the parts that a tool names and destroys."""

import glob
import os
from itertools import islice

from ...state.base.paths import parent_of
from ...state.protocol import ToolUse
from ...state.rules.shell.places import named_paths
from ...state.store.memory import Probe
from ...state.store.records import FileChange, Version, unread_id
from ..trees.folder_rules import FolderRules
from ..watching.folders import lineage
from .contents import LARGEST_COMPARED
from .context import Context
from .in_git import InGit
from .losses import Loss
from .strays import version_at, was_carried_off

_MOST_MATCHES = 20
_MOST_MADE = 50


def _crowd_of_others(context: Context, root: str, name: str) -> str | None:
    files = context.recorder.ledger(root).files
    for folder in lineage(parent_of(name)):
        if (crowd := files.get(f"{folder}/")) and crowd.holds_work_of_others(context.memory.sessions):
            return f"{root}/{folder}/"
    return None


def _is_ignored(root: str, path: str) -> bool:
    name, rules = path[len(root) + 1 :], FolderRules(root)
    return rules.ignores(name) or any(map(rules.leaves_out, lineage(name)))


def probe_crowds(context: Context, tool: ToolUse) -> None:
    """Before a tool that may change files. A probe of what is not there yet stays, to mark it as the conversation's."""
    probes = context.memory.probes
    for root, tree in context.scene.trees.items():
        if not (tree.has_crowds and context.recorder.policy.is_on(root)):
            continue
        for named in named_paths(tool.command, context.scene.cwd) if tool.kind == "command" else [tool.path]:
            crowd = named.startswith(root + "/") and _crowd_of_others(context, root, named[len(root) + 1 :])
            if not crowd or (tool.path and os.path.lexists(named)) or _is_ignored(root, named):
                continue
            is_pattern = not os.path.lexists(named) and glob.escape(named) != named
            for path in islice(glob.iglob(named), _MOST_MATCHES) if is_pattern else [named]:
                probes.setdefault(path, Probe(root, crowd, named, version_at(path, LARGEST_COMPARED)))


async def _is_lost(context: Context, path: str, probe: Probe, now: Version, in_git: InGit | None) -> bool:
    is_destroyed = not now.exists or 2 * now.size < probe.version.size
    if not is_destroyed or not context.lost_paths.isdisjoint((probe.crowd, path)):
        return False
    if in_git and (await in_git.blobs_of(path) or await in_git.holds_files_in(path)):
        return False
    return not was_carried_off(context, probe.root, path, probe.version)


async def crowd_losses(context: Context, in_git: dict[str, InGit]) -> list[Loss]:
    """Before a request. Where the whole folder went, that has been told."""
    lost: dict[str, dict[str, FileChange]] = {}
    probes = context.memory.probes
    for path, probe in probes.items():
        if not probe.version.exists:
            continue
        now = version_at(path, LARGEST_COMPARED)
        if await _is_lost(context, path, probe, now, in_git.get(probe.root)):
            before = Version(unread_id(""), doubtful=True)
            lost.setdefault(probe.root, {})[probe.named] = FileChange(probe.named, before, now)
    made = [path for path, probe in probes.items() if not probe.version.exists and os.path.lexists(path)]
    context.memory.probes = {path: probes[path] for path in made[-_MOST_MADE:]}
    return [Loss(root, list(changes.values())) for root, changes in lost.items()]
