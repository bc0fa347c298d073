"""Finds or installs the real programs that the tests drive: Node, Pi, a current git, jj and other Pythons."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tomllib
from functools import cache
from pathlib import Path

from filelock import FileLock

PROJECT = Path(__file__).resolve().parents[2]
TOOLS = PROJECT / ".tools"
NODE_MODULES = PROJECT / "node_modules"
_PYTHON_REMEDY = "Install micromamba, so that the tests can fetch another Python."


class MissingTool(Exception):
    pass


def _version(program):
    output = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    return tuple(int(number) for number in re.findall(r"\d+", output)[:2])


def _locked():
    TOOLS.mkdir(exist_ok=True)
    return FileLock(TOOLS / "lock")


def _program(name, oldest, conda_package):
    found = shutil.which(name)
    if found and _version(found) >= oldest:
        return Path(found)
    remedy = f"Install {name} {oldest[0]}.{oldest[1]} or newer, or micromamba so that the tests can fetch it."
    return _from_conda_forge(conda_package, TOOLS / name / "bin" / name, remedy)


def _from_conda_forge(package, installed, remedy):
    with _locked():
        if installed.exists():
            return installed
        conda = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
        if not conda:
            raise MissingTool(remedy)
        print(f"Installing {package} from conda-forge", file=sys.stderr)
        create = [conda, "create", "-qy", "-p", installed.parents[1], "--override-channels", "-c", "conda-forge"]
        if subprocess.run([*create, package], stdout=sys.stderr).returncode:
            raise MissingTool(remedy)
    return installed


def oldest_python():
    if sys.version_info[:2] == (3, 11):
        return Path(sys.executable)
    return _from_conda_forge("python=3.11", TOOLS / "oldest-python/bin/python", _PYTHON_REMEDY)


def newest_python():
    return _from_conda_forge("python", TOOLS / "newest-python/bin/python", _PYTHON_REMEDY)


@cache
def node():
    return _program("node", (22, 19), "nodejs>=22.19")


@cache
def new_git():
    return _program("git", (2, 56), "git=2.56")


@cache
def jj():
    return _program("jj", (0, 30), "jujutsu")


@cache
def npm_program(name):
    """A program from package.json, such as pi."""
    path = f"{node().parent}{os.pathsep}{os.environ['PATH']}"
    wanted = (PROJECT / "package-lock.json").read_bytes()
    stamp = NODE_MODULES / ".installed"
    with _locked():
        if not stamp.exists() or stamp.read_bytes() != wanted:
            install = subprocess.run("npm ci", shell=True, cwd=PROJECT, env=os.environ | {"PATH": path}, stdout=2)
            if install.returncode:
                raise MissingTool("`npm ci` failed. Install npm and check that it reaches its registry.")
            stamp.write_bytes(wanted)
    return NODE_MODULES / ".bin" / name


def pi():
    return npm_program("pi")


@cache
def package_index():
    """A folder laid out as a Python package index, with all that building and running pi-lookout needs."""
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())
    wanted = project["project"]["dependencies"] + project["build-system"]["requires"]
    index = TOOLS / f"index-{hashlib.sha256(repr([sys.version, wanted]).encode()).hexdigest()[:12]}"
    with _locked():
        if not index.exists():
            draft = index.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            if subprocess.run([sys.executable, "-m", "pip", "-q", "wheel", "-w", draft, *wanted], stdout=2).returncode:
                raise MissingTool("`pip wheel` failed. Check that pip reaches its index.")
            for wheel in list(draft.iterdir()):
                os.renames(wheel, draft / wheel.name.split("-")[0].lower().replace("_", "-") / wheel.name)
            draft.rename(index)
    return index


if __name__ == "__main__":
    for tool in (pi, new_git, jj):
        try:
            tool()
        except MissingTool as missing:
            print(missing, file=sys.stderr)
    if "--node-folder" in sys.argv:
        print(node().parent)
    if "--oldest-python" in sys.argv:
        print(oldest_python())
    if "--newest-python" in sys.argv:
        print(newest_python())
