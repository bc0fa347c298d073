"""What `doctor` checks. Each check gives a summary and its problems."""

import os
import re
import shlex
import shutil
from collections.abc import Callable
from functools import cached_property
from typing import Any

from ..agents.materia.loadout.loading import load_loadout
from ..hooks.git import status as git_hooks
from ..hooks.pi import installer as extension
from ..hooks.pi import neighbours
from ..state import client
from ..state.base import paths
from ..state.base.errors import LookoutError
from ..state.base.problems import Problem
from ..state.base.text import counted
from ..state.git.runner import Git, GitError
from ..state.pi_trust import pi_trusts
from ..state.rules.rules_file import load_rules, locate_rules
from ..state.settings import load_settings, pattern_spec
from ..state.store.database import store_file
from ..state.store.usage import store_usage
from ..state.timeline.access import open_timeline
from ..systemd import installer as service
from .status import describe_timeline
from .workspace import sync_directly

Finding = tuple[str, list[Problem]]
_OLDEST_GIT = (2, 30)
_RESTART = "pi-lookout daemon stop && pi-lookout daemon start"
_COMPARISONS = 3
_LEAST_FREE_SPACE = 4 << 20


class Checkup:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._request = {"op": "sync", "cwd": folder, "inline": True, "detail": True}

    def checks(self) -> dict[str, Callable[[], Finding]]:
        return {
            "git": self._git,
            "Pi": neighbours.pi_version,
            "extension": self._extension,
            "other extensions": self._other_extensions,
            "service": lambda: service.status()[1:],
            "daemon": self._daemon,
            "watching": self._watching,
            "cached state": self._cached_state,
            "git hooks": self._hooks,
            "timeline": self._timeline,
            "settings": self._settings,
            "reminder rules": self._rules,
            "materia loadout": self._loadout,
        }

    def _git(self) -> Finding:
        remedy = f"Install git {'.'.join(map(str, _OLDEST_GIT))} or newer, and put it on the PATH."
        try:
            version = os.fsdecode(Git().run("/", "--version", timeout=client.WAIT)).strip().removeprefix("git version ")
        except GitError as error:
            return "does not run", [Problem(str(error), remedy)]
        too_old = tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT
        return version, [Problem("This git is too old.", remedy)] if too_old else []

    def _extension(self) -> Finding:
        problem = extension.problem()
        return extension.loader_file(), [Problem(problem, "pi-lookout setup")] if problem else []

    def _other_extensions(self) -> Finding:
        problems = neighbours.replaced_extensions(self._folder)
        return "in conflict" if problems else "none of the replaced ones is installed", problems

    def _daemon(self) -> Finding:
        before = client.daemon_status()
        if before["pid"] and not before["answers"]:
            return f"process {before['pid']}", [Problem("It is frozen or outdated.", "pi-lookout daemon start")]
        try:
            running = client.start_daemon()
        except LookoutError as error:
            return "does not start", [Problem(str(error), "To see why, run: pi-lookout daemon run")]
        summary = f"version {running['version']}, process {running['pid']}"
        if not self._refusal:
            return summary, []
        text = f"It does not answer for this folder, so each turn asks git directly. {self._refusal}"
        return summary, [Problem(text, "Do that, then run: pi-lookout doctor")]

    @cached_property
    def _refusal(self) -> LookoutError | None:
        """This also takes the first answer, which comes before the watches."""
        try:
            client.ask(self._request)
        except LookoutError as error:
            return error
        return None

    @cached_property
    def _reply(self) -> dict[str, Any] | None:
        if not client.daemon_status()["answers"] or self._refusal:
            return None
        return client.ask(self._request)

    def _watching(self) -> Finding:
        if not self._reply:
            return "not checked, with no answer from a daemon", []
        detail, problems = self._reply["detail"], []
        for root, reason in detail["reasons"].items():
            if root in detail["unfollowed"]:
                text = f"{root} is not followed, so changes there are neither told nor kept. {reason['cause']}"
                problems.append(Problem(text, reason["remedy"]))
            elif reason["remedy"]:  # Without one it is how things must be, as for a home folder.
                text = f"{root} is not watched, so each turn runs a full `git status`. {reason['cause']}"
                problems.append(Problem(text, f"{reason['remedy']}\nThen: pi-lookout daemon stop"))
        unwatched = len(detail["reasons"])
        return f"{counted(unwatched, 'working tree')} not watched" if unwatched else "within the limits", problems

    def _cached_state(self) -> Finding:
        """A tree that is being changed differs from one moment to the next, so only a lasting difference counts."""
        real, differing = [], []
        for _ in range(_COMPARISONS):
            real = sync_directly(self._request)["state"]["repos"]
            cached = client.ask(self._request)["state"]["repos"] if self._reply else real
            differing = [repo["root"] for repo in real if "error" not in repo and repo not in cached]
            if not differing:
                break
        if not real:
            return "no repository here", []
        problems = [Problem(f"The daemon's summary of {root} differs from git's.", _RESTART) for root in differing]
        problems += [
            Problem(
                f"{repo['root']}: {repo['error']}",
                f"Mend it until this works: git -C {shlex.quote(repo['root'])} status",
            )
            for repo in real
            if "error" in repo
        ]
        return f"{len(real) - len(problems)} of {len(real)} repositories as git has them", problems

    def _hooks(self) -> Finding:
        if not (repositories := git_hooks.status(self._folder)):
            return "no repository here", []
        if not (wanted := [repository for repository in repositories if repository.wanted]):
            return "not installed here; `pi-lookout hooks install` adds them", []
        return f"installed in {counted(len(wanted), 'working tree')}", [p for repo in wanted for p in repo.problems]

    def _timeline(self) -> Finding:
        size, problems = describe_timeline(store_usage()), []
        try:
            with open_timeline(self._folder, "", lambda _: None) as timeline:
                if timeline.store.sql.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                    problems.append(Problem(f"{store_file()} is damaged.", "pi-lookout timeline forget --all"))
                is_on = timeline.policy.is_on(self._folder)
        except LookoutError as error:
            return size, [Problem(error.cause, error.remedy)]
        if shutil.disk_usage(store_file()).free < _LEAST_FREE_SPACE:
            problems.append(Problem("The store's disk is full, so no work can be kept.", "Free some space on it."))
        return size if is_on else f"off here; {size}", problems

    def _settings(self) -> Finding:
        file = paths.settings_file()
        try:
            settings = load_settings()
            pattern_spec(settings.for_folder(self._folder).quiet, "quiet")
            pattern_spec(settings.timeline.exclude, "timeline.exclude")
        except LookoutError as error:
            return "not valid", [Problem(str(error), "Correct the file, then run: pi-lookout doctor")]
        return file if os.path.exists(file) else "the defaults", []

    def _rules(self) -> Finding:
        agent_dir = paths.pi_agent_dir()
        location = locate_rules(self._folder, agent_dir, pi_trusts(self._folder, agent_dir))
        rules = load_rules(location)
        remedy = "Correct the file, then run: pi-lookout reminders check"
        problems = [Problem(text, remedy) for text in location.problems + rules.problems]
        if rules.unreadable:
            return "not valid; the last good rules, if any, stay in force", problems
        return (
            f"{counted(len(rules.rules), 'rule')} in {location.file}" if rules.rules or problems else "none",
            problems,
        )

    def _loadout(self) -> Finding:
        try:
            return str(load_loadout(self._folder).source), []
        except LookoutError as error:
            return "not valid", [Problem(str(error), "Correct the file, then run: pi-lookout materia grid")]
