"""Compares what is known of a watched repository with git's own answer, to catch the changes that sent no event."""

from ....state.git.runner import Git, GitError
from ..events import Events, Scope
from ..tree import Snapshot, Tree
from .answers import Answers
from .commits import Commits
from .config import Config
from .snapshots import Snapshots
from .tracked import Tracked


async def verify(tree: Tree, git: Git, config: Config, answers: Answers) -> None:
    """No system reports a write through a memory map or a new hard link. Some may fail to report anything."""
    watcher = tree.watching.watcher
    if not watcher or not tree.schedule.is_idle:
        return
    before = tree.schedule.event_count, answers.count
    try:
        holds = await answers.still_hold(config)
        if holds and watcher.may_miss_events:
            holds = await _git_folder_is_as_known(tree, git, config)
    except (GitError, OSError):
        tree.events_lost()
        return
    # A difference means nothing if the tree has changed meanwhile.
    if not holds and before == (tree.schedule.event_count, answers.count):
        tree.events_lost()


async def _git_folder_is_as_known(tree: Tree, git: Git, config: Config) -> bool:
    """The configuration, HEAD, the upstream and the distance to it, the operation in progress and the stashes."""
    branch_alone = Answers(git, tree.root, too_wide=False, tracked=Tracked())
    await branch_alone.update(config, [], count_ahead=True)
    commits, everything = Commits(git, tree.root, config), Scope(set(), set(), everything=True)
    fresh = await Snapshots(git, tree.root).take(branch_alone, config, commits, Events(), everything)
    return not config.files.changed({}) and _without_files(fresh) == _without_files(tree.snapshot)


def _without_files(snapshot: Snapshot | None) -> Snapshot | None:
    if not snapshot or not snapshot.summary:
        return snapshot
    return snapshot._replace(summary=snapshot.summary._replace(uncommitted=0, conflicts=(), conflict_count=0))
