"""Pi itself, and the extensions that ours replaces."""

import os
import re
import shlex
import shutil
import subprocess

from ...state.base.errors import LookoutError
from ...state.base.json_file import read_json_object
from ...state.base.paths import ancestors, is_within, pi_agent_dir
from ...state.base.problems import Problem
from ...state.hosts import INSTALL_PI, replaced_in, too_old


def pi_version() -> tuple[str, list[Problem]]:
    if not shutil.which("pi"):
        return "not found", [Problem("There is no `pi` on the PATH.", INSTALL_PI)]
    try:
        result = subprocess.run(["pi", "--version"], capture_output=True, timeout=30, stdin=subprocess.DEVNULL)
    except (OSError, subprocess.TimeoutExpired) as error:
        return "does not run", [Problem(f"`pi --version` failed: {error}", INSTALL_PI)]
    found = re.search(r"^\d+\.\d+\S*", os.fsdecode(result.stdout + result.stderr), re.MULTILINE)
    if result.returncode or not found:
        return "does not run", [Problem("`pi --version` failed. Pi needs Node 22.19 or newer.", INSTALL_PI)]
    problem = too_old(found[0])
    return found[0], [problem] if problem else []


def replaced_extensions(cwd: str) -> list[Problem]:
    """Those that Pi would load in `cwd`, from its settings and its extensions folders."""
    problems = []
    for folder, scope in {os.path.join(cwd, ".pi"): " -l", pi_agent_dir(): ""}.items():
        file = os.path.join(folder, "settings.json")
        try:
            settings = read_json_object(file)
        except LookoutError as error:
            problems.append(Problem(str(error), f"Correct {file}."))
            settings = {}
        found = {source: f"pi remove{scope} {shlex.quote(source)}" for source in _packages(settings, folder)}
        for path in _listed(settings, "extensions"):
            if isinstance(path, str) and not path.startswith(("-", "!")):
                found[path] = f'Take {path} out of "extensions" in {file}.'
        extensions = os.path.join(folder, "extensions")
        for name in os.listdir(extensions) if os.path.isdir(extensions) else ():
            found[name] = f"Move {os.path.join(extensions, name)} out of that folder."
        for source, remedy in found.items():
            for name in replaced_in([source]):
                problems.append(Problem(f"{name} is installed too, and pi-lookout replaces it.", remedy))
    return problems


def loads_package(folder: str | None) -> bool:
    """Whether the user's Pi, or this project's, has the package in this folder and has not switched it off."""
    if not folder or not os.path.isdir(folder):
        return False
    for pi_folder in (pi_agent_dir(), *(os.path.join(above, ".pi") for above in ancestors(os.getcwd()))):
        clones = os.path.join(os.path.realpath(pi_folder), "git")
        clone_name = os.path.basename(folder) if is_within(folder, clones) else None
        for source in _packages(read_json_object(os.path.join(pi_folder, "settings.json")), pi_folder):
            if os.path.realpath(os.path.join(pi_folder, os.path.expanduser(source))) == folder:
                return True
            if clone_name and re.search(rf"/{re.escape(clone_name)}(?:\.git)?(?:$|[/@#])", source):
                return True
    return False


def _listed(settings: dict, key: str) -> list:
    return settings[key] if isinstance(settings.get(key), list) else []


def _is_switched_off(package: dict) -> bool:
    """`pi config` switches off a package's one extension with a pattern that begins with a minus."""
    patterns = package.get("extensions")
    return isinstance(patterns, list) and all(str(pattern).startswith("-") for pattern in patterns)


def _packages(settings: dict, folder: str) -> list[str]:
    items = [item if isinstance(item, dict) else {"source": item} for item in _listed(settings, "packages")]
    sources = [str(item.get("source")) for item in items if not _is_switched_off(item)]
    # Pi records a local package relative to the settings file, and `pi remove` resolves it from the shell's folder.
    return [os.path.normpath(os.path.join(folder, source)) if source[:1] == "." else source for source in sources]
