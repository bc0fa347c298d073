"""Finds or installs the real programs that the tests drive: Node, Pi, a current git and jj."""

import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from filelock import FileLock

PROJECT = Path(__file__).resolve().parents[2]
TOOLS = PROJECT / ".tools"
NODE_MODULES = PROJECT / "node_modules"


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
    installed = TOOLS / name / "bin" / name
    with _locked():
        if installed.exists():
            return installed
        remedy = f"Install {name} {oldest[0]}.{oldest[1]} or newer, or micromamba so that the tests can fetch it."
        conda = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
        if not conda:
            raise MissingTool(remedy)
        print(f"Installing {conda_package} from conda-forge", file=sys.stderr)
        create = [conda, "create", "-qy", "-p", TOOLS / name, "--override-channels", "-c", "conda-forge"]
        if subprocess.run([*create, conda_package], stdout=sys.stderr).returncode:
            raise MissingTool(remedy)
    return installed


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


if __name__ == "__main__":
    for tool in (pi, new_git, jj):
        try:
            tool()
        except MissingTool as missing:
            print(missing, file=sys.stderr)
    if "--node-folder" in sys.argv:
        print(node().parent)
