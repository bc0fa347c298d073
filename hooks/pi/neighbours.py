"""Pi itself, and the extensions that ours replaces."""

import os
import re
import shlex
import shutil
import subprocess

from ...state.base.errors import LookoutError
from ...state.base.json_file import read_json_object
from ...state.base.paths import pi_agent_dir
from ...state.base.problems import Problem

OLDEST_PI = (0, 87)
_INSTALL_PI = "npm install -g @earendil-works/pi-coding-agent"
_REPLACED = re.compile(r"(?:^|[/:])(pi-plate|pi-file-change-reminder|(?:pi-)?file[-_]talk|pi-materia)(?:$|[/@.#])")


def missing_pi() -> list[Problem]:
    return [] if shutil.which("pi") else [Problem("There is no `pi` on the PATH.", _INSTALL_PI)]


def pi_version() -> tuple[str, list[Problem]]:
    if problems := missing_pi():
        return "not found", problems
    try:
        result = subprocess.run(["pi", "--version"], capture_output=True, timeout=30, stdin=subprocess.DEVNULL)
    except (OSError, subprocess.TimeoutExpired) as error:
        return "does not run", [Problem(f"`pi --version` failed: {error}", _INSTALL_PI)]
    found = re.search(r"^(\d+)\.(\d+)\S*", os.fsdecode(result.stdout + result.stderr), re.MULTILINE)
    if result.returncode or not found:
        return "does not run", [Problem("`pi --version` failed. Pi needs Node 22.19 or newer.", _INSTALL_PI)]
    if (int(found[1]), int(found[2])) < OLDEST_PI:
        return found[0], [Problem(f"pi-lookout needs Pi {'.'.join(map(str, OLDEST_PI))} or newer.", _INSTALL_PI)]
    return found[0], []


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
            if replaced := _REPLACED.search(source):
                problems.append(Problem(f"{replaced[1]} is installed too, and pi-lookout replaces it.", remedy))
    return problems


def _listed(settings: dict, key: str) -> list:
    return settings[key] if isinstance(settings.get(key), list) else []


def _packages(settings: dict, folder: str) -> list[str]:
    items = [item if isinstance(item, dict) else {"source": item} for item in _listed(settings, "packages")]
    sources = [str(item.get("source")) for item in items if item.get("extensions") != []]
    # Pi records a local package relative to the settings file, and `pi remove` resolves it from the shell's folder.
    return [os.path.normpath(os.path.join(folder, source)) if source[:1] == "." else source for source in sources]
