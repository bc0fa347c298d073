"""What `npm test` and its like run, by package.json."""

import os
import shlex
from typing import Any

from ...base.errors import LookoutError
from ...base.json_file import read_json_object
from .flow import Scripts
from .programs import program, script_call

# With these, the scripts are those of other packages.
_ELSEWHERE = {"-w", "--workspace", "--workspaces", "-ws", "-F", "--filter", "-r", "--recursive"}


def package_scripts(cwd: str, words: list[str], folder: str) -> Scripts | None:
    call = script_call(words)
    own_words = words[: words.index("--")] if "--" in words else words
    if not call or any(word.partition("=")[0] in _ELSEWHERE for word in own_words):
        return None
    package_folder, package = _nearest_package(os.path.normpath(os.path.join(cwd, folder)))
    scripts, name, manager = package.get("scripts"), call[0], program(words[0])
    if not isinstance(scripts, dict) or not isinstance(scripts.get(name), str):
        return None
    line = f"{scripts[name]} {shlex.join(_script_arguments(manager, call[1:]))}"
    if "--ignore-scripts" in own_words or (manager == "yarn" and _has_later_yarn(package_folder, package)):
        return Scripts(package_folder, [line])
    lines = [scripts.get(f"pre{name}"), line, scripts.get(f"post{name}")]
    return Scripts(package_folder, [line for line in lines if isinstance(line, str)])


def _nearest_package(folder: str) -> tuple[str, dict[str, Any]]:
    while not os.path.isfile(file := os.path.join(folder, "package.json")):
        if folder == os.path.dirname(folder):
            return folder, {}
        folder = os.path.dirname(folder)
    try:
        return folder, read_json_object(file)
    except LookoutError:
        return folder, {}


def _script_arguments(manager: str, given: list[str]) -> list[str]:
    split = given.index("--") if "--" in given else len(given)
    # npm keeps the options before `--` for itself.
    before = [word for word in given[:split] if manager != "npm" or not word.startswith("-")]
    return before + given[split + 1 :]


def _has_later_yarn(folder: str, package: dict[str, Any]) -> bool:
    """Since version 2, Yarn runs no pre and post scripts."""
    named = str(package.get("packageManager"))
    is_named = named.startswith("yarn@") and not named.startswith("yarn@1.")
    return is_named or os.path.exists(os.path.join(folder, ".yarnrc.yml"))
