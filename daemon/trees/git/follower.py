"""Follows a watched repository: has its events sorted, and asks git about what is left in doubt."""

import hashlib

from ....state.git.runner import Git, GitError
from ...git_process import run_git
from ...stamps import StampCache
from ...tasks import paced
from ...watching.folders import FolderWatch, lineage
from ...watching.watcher import Release
from ..contents import Looks
from ..events import Events, Scope
from ..markers import marker_folders
from ..tree import Tree
from .answers import Answers
from .branch import Branch
from .commits import Commits
from .config import Config
from .git_dir_watch import GitDirWatch
from .ignore_check import IgnoreCheck
from .index import Changes, Index
from .index_file import IndexFile
from .inner_trees import Submodules
from .link_watch import LinkWatch
from .listing import ListedIndex
from .pathspecs import pathspecs_for
from .porcelain import Diff
from .silent_paths import SilentPaths
from .spellings import Spellings
from .triage import Triage, View
from .watchable import check_config, check_index, check_rows, check_submodules


class Follower:
    def __init__(
        self, tree: Tree, git: Git, config: Config, answers: Answers, listing: ListedIndex, submodules: Submodules
    ) -> None:
        assert tree.watching.watcher
        self.ignore = IgnoreCheck(git, tree.root)
        self.index = Index(IndexFile(config.dirs.own), hashlib.new(config.hash_name).digest_size)
        self._branch = Branch(git, tree.root)
        self._tree = tree
        self._git = git
        self._watcher = tree.watching.watcher
        self._answers = answers
        self._listing = listing
        self._submodules = submodules
        folders = FolderWatch(self._watcher, tree.root, tree, self._prunable)
        links = LinkWatch(self._watcher, tree.root, tree)
        silent, spellings = SilentPaths(tree.root), Spellings(tree.root, self.index)
        self._view = View(tree.root, config, self.index, answers.rows, folders, self.ignore, silent, links, spellings)
        self._view.unwatched_crowds.update(path[:-1] for path in answers.rows.crowds)
        self._git_dirs: dict[str, GitDirWatch] = {}
        self._uncover: Release | None = None
        self._replacements = b""

    def start(self) -> None:
        dirs = self._view.config.dirs
        check_config(self._view.config)
        self._uncover = self._watcher.cover(self._tree.root, dirs, self._tree)
        for folder in set(dirs):
            self._git_dirs[folder] = GitDirWatch(self._watcher, folder, self._tree, folder == dirs.own)

    def let_go(self) -> None:
        """Ends the gits that stay running."""
        self.ignore.close()
        self._branch.close()

    def close(self) -> None:
        self.let_go()
        self._view.links.close()
        for folders in (self._view.folders, *(watch.folders for watch in self._git_dirs.values())):
            folders.close()
        if self._uncover:
            self._uncover()

    async def _prunable(self, folders: list[str]) -> set[str]:
        ignored = await self.ignore.among(folders)
        index = self.index
        ignored = {path async for path in paced(ignored) if not (index.may_track(path) or index.has_rules_for(path))}
        return ignored | self._view.unwatched_crowds.intersection(folders)

    def poll(self, stamps: StampCache) -> None:
        for path, is_folder in self._view.silent.take_changed():
            events = self._tree.schedule.when_asked()
            (events.folders if is_folder else events.files).add(path)
            events.doubted.add(path)
        for path, crowd in self._answers.rows.crowds.items():
            if crowd.witnesses.changed(stamps):
                self._tree.schedule.when_asked().doubted.add(path[:-1])
        if self._submodules.trees and self._submodules.poll(stamps):
            self._tree.schedule.when_asked()

    async def follow(self, config: Config, commits: Commits, events: Events, looks: Looks) -> Scope:
        """Brings the watches and git's answers up to date."""
        if config is not self._view.config:
            check_config(config)
            self._view.config = config
        between_heads = await self._follow_branch(commits, events) if events.refs else None
        ask_refs = between_heads is None and (bool(events.refs) or events.config)
        triage = Triage(self._view, events, looks)
        await self._sort(triage, events, between_heads or {}, ask_refs)
        scope = triage.scope
        if scope.everything:
            # A commit may have been replaced.
            commits.forget_diffs()
            self._branch.close()
        if "" in scope.folders and config.files.changed({}):
            # It may have changed before there was a watch to say so.
            self._tree.schedule.soon().config = True
        if scope.folders or events.index:
            self._submodules.keep(set(filter(self.index.is_submodule, self._view.folders.nested)))
        doubted = triage.doubted | await self._submodules.catch_up() if self._submodules.trees else triage.doubted

        everything = scope.everything
        while doubted or ask_refs or everything:
            pathspecs = None if everything else pathspecs_for(self._view, doubted, ask_refs)
            doubted = await self._ask_git(commits, pathspecs, ask_refs or everything)
            doubted |= await triage.enter_false_repositories() | await triage.watch_all_but_crowds()
            ask_refs = everything = False
        if triage.links_unchecked:
            self._tree.schedule.soon().links_unchecked |= triage.links_unchecked
        scope.marker_folders |= marker_folders(scope.files)
        return scope

    async def _follow_branch(self, commits: Commits, events: Events) -> Diff | None:
        """What changed between the heads, if no other ref than HEAD and its branch has moved."""
        if events.everything or events.config or not self._answers.is_counted:
            return None
        moved = await self._branch.follow(self._view.config, commits, self._answers.head, events.refs)
        if not moved:
            return None
        self._answers.move_head(moved.head)
        return moved.between_heads

    async def _sort(self, triage: Triage, events: Events, between_heads: Diff, ask_refs: bool) -> None:
        anew = "" in events.folders
        git_folders = {(git_dir, "") for git_dir in self._git_dirs} if anew else events.git_folders
        for git_dir, folder in sorted(git_folders):
            await self._git_dirs[git_dir].folders.walk(folder, 0)
        if not self._view.config.refs_in_files and (ask_refs or anew) and await self._replacements_changed():
            triage.doubt_everything()
        if events.index or anew or between_heads:
            changes = await self._reload_index(anew) if events.index or anew else {}
            await triage.sort_entries(changes, between_heads, ask_refs)
        await triage.sort_paths()
        if events.links_unchecked:
            await triage.check_links(events.links_unchecked)

    async def _reload_index(self, anew: bool) -> Changes | None:
        config = self._view.config
        changes = await self.index.reload()
        self._view.spellings.follow(changes)
        # With a new configuration, the checkout may have become sparse or ceased to be.
        if changes is None or (anew and self.index.may_have_skipped):
            await self._listing.update(config)
            self.index.hidden, self.index.gitlinks = self._listing.hidden, self._listing.gitlinks
            self._listing.forget()
        if changes:
            self.index.follow_flags(changes, config.is_sparse)
        check_index(config, self.index)
        if anew or changes is None or any(not (old and new and old.mode == new.mode) for old, new in changes.values()):
            await check_submodules(config, self.index, self._view.spellings)
        return changes

    async def _replacements_changed(self) -> bool:
        """Reftable's events do not say which ref changed, and a replaced commit changes the status of any file."""
        before = self._replacements
        self._replacements = await run_git(self._git, self._tree.root, "for-each-ref", "refs/replace")
        return self._replacements != before

    async def _ask_git(self, commits: Commits, pathspecs: list[str] | None, count_ahead: bool) -> set[str]:
        """Returns the paths that the answer has put in doubt."""
        answers, rows = self._answers, self._answers.rows
        had_intended, old_commit = rows.has_intended, answers.head.commit
        status = await answers.update(self._view.config, pathspecs, count_ahead)
        await self._doubt_passing_states(pathspecs)
        if not self._tree.schedule.due:  # Or git may have read a newer index than we have.
            await check_rows(status.rows, self.index)
        if pathspecs is None:
            return set()
        if rows.conflicts and pathspecs:
            return {""}
        doubtful = rows.to_ask_with(False) if rows.has_intended and not had_intended else set()
        if old_commit != answers.head.commit:
            try:
                doubtful.update(await commits.diff(old_commit, answers.head.commit))
            except GitError:
                return {""}
        covered = set(pathspecs)
        doubtful = {path async for path in paced(doubtful, 1000) if covered.isdisjoint(lineage(path))}
        return {""} if ".gitmodules" in doubtful else doubtful

    async def _doubt_passing_states(self, pathspecs: list[str] | None) -> None:
        """Git may have seen a state that lay between two of our refreshes, and that no comparison of them shows."""
        if barrier := self._watcher.barrier([self._tree.root]):
            await barrier
        if meanwhile := self._tree.schedule.due:
            meanwhile.doubted |= meanwhile.folders
            # To pair a staged rename, git reads a file that it has found unchanged in place of its blob.
            if meanwhile.files and self._answers.rows.may_pair():
                meanwhile.doubted |= meanwhile.files & self._answers.rows.to_ask_with(all_staged=False)
            # A status reads HEAD first and counts from the branch last, so it can give one commit with another's count.
            self._answers.is_counted &= not meanwhile.refs
            if meanwhile.refs or meanwhile.index or meanwhile.config:
                meanwhile.everything |= pathspecs is None
                meanwhile.doubted.update(pathspecs or ())
        self._submodules.doubt_stirred()
