"""A diff of bounded size between two versions of a file."""

import os
import subprocess
import tempfile

from ...state.base.text import counted, safe_text
from ...state.git.runner import TIMEOUT, Git, GitError

_MOST_LINES = 200
_MOST_CHARACTERS = 16_000
_LONGEST_LINE = 500


def capped_diff(before: bytes, after: bytes) -> str:
    """Unified hunks without file names, safe to show. Empty when nothing differs."""
    if before == after:
        return ""
    try:
        output = _git_diff(before, after).decode(errors="replace")
    except (GitError, OSError, subprocess.SubprocessError) as error:
        return safe_text(f"[no diff: {error}]")
    if "\n@@" not in output:
        return f"[binary content: {counted(len(before), 'byte')} before, {len(after)} after]"
    lines = output[output.index("\n@@") + 1 : -1].split("\n")
    shown, room = [], _MOST_CHARACTERS
    for line in lines[:_MOST_LINES]:
        text = safe_text(line[:_LONGEST_LINE].removesuffix("\r")) + (" [...]" if len(line) > _LONGEST_LINE else "")
        if (room := room - len(text)) < 0:
            break
        shown.append(text)
    if left_out := len(lines) - len(shown):
        shown.append(f"[and {counted(left_out, 'more line')}]")
    return "\n".join(shown)


def _git_diff(before: bytes, after: bytes) -> bytes:
    """Not difflib, which is quadratic. The user's configuration is left out, since it can reshape a diff."""
    git = Git({"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"})
    with tempfile.TemporaryDirectory() as folder:
        for name, content in (("before", before), ("after", after)):
            with open(os.path.join(folder, name), "wb") as file:
                file.write(content)
        command = git.command(folder, "diff", "--no-index", "before", "after")
        environment = git.environment | {"GIT_CEILING_DIRECTORIES": os.path.dirname(folder)}
        result = subprocess.run(command, env=environment, capture_output=True, timeout=TIMEOUT)
    if not result.stdout:
        raise GitError(os.fsdecode(result.stderr).strip())
    return result.stdout
