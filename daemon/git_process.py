"""Runs git from the event loop, with no thread and no limit on how many run at once."""

import asyncio
import contextlib
import os
import signal
import subprocess
import time

from ..state.git import runner
from ..state.git.runner import Git

# The pipes close an instant before the exit status is there. The event loop cannot wait for less than 1 ms, and
# spinning would keep git from the core that it needs to finish.
_QUICK_POLLS = 10
_QUICK_PAUSE = 0.00005


def spawn(
    git: Git, folder: str, arguments: tuple[str, ...], stdin: int, stderr: int, without_index: bool = False
) -> subprocess.Popen[bytes]:
    # Without the ceiling, git answers for the repository around a broken one.
    environment = git.environment | {"GIT_CEILING_DIRECTORIES": os.path.dirname(folder)}
    if without_index:
        environment["GIT_INDEX_FILE"] = "/nonexistent/index"
        arguments = "-c", "core.splitIndex=false", *arguments  # Git would refuse to split a new, sparse index.
    try:
        return subprocess.Popen(
            git.command(folder, *arguments),
            env=environment,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            bufsize=0,
            start_new_session=True,
        )
    except OSError as error:
        raise runner.cannot_start(error) from error


def end(process: subprocess.Popen[bytes]) -> None:
    """Ends git together with any filter that it started."""
    if process.poll() is None:
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
        # Git may be stuck in the kernel, on a dead mount. Then subprocess reaps it later.
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.005)
    for pipe in (process.stdin, process.stdout, process.stderr):
        if pipe:
            pipe.close()


async def run_git(git: Git, folder: str, *arguments: str, without_index: bool = False) -> bytes:
    """Git's output. Raises GitError unless it exits 0 in time."""
    loop = asyncio.get_running_loop()
    process = spawn(git, folder, arguments, subprocess.DEVNULL, subprocess.PIPE, without_index)
    assert process.stdout and process.stderr
    output, complaints = bytearray(), bytearray()
    pipes = {process.stdout.fileno(): output, process.stderr.fileno(): complaints}
    finished = loop.create_future()
    deadline = loop.time() + runner.TIMEOUT

    def finish() -> None:
        if not finished.done():
            finished.set_result(None)

    def read(pipe: int) -> None:
        if chunk := os.read(pipe, 1 << 16):
            pipes[pipe] += chunk
            return
        loop.remove_reader(pipe)
        del pipes[pipe]
        if not pipes:
            finish()

    timer = loop.call_at(deadline, finish)
    for pipe in pipes:
        loop.add_reader(pipe, read, pipe)
    try:
        await finished
        polls = 0
        while pipes or process.poll() is None:
            if pipes or loop.time() >= deadline:
                raise runner.no_answer(folder, runner.TIMEOUT)
            polls += 1
            if polls <= _QUICK_POLLS:
                time.sleep(_QUICK_PAUSE)
            else:
                await asyncio.sleep(0.001)
    finally:
        timer.cancel()
        for pipe in pipes:
            loop.remove_reader(pipe)
        end(process)
    if process.returncode:
        raise runner.failure(process.returncode, bytes(complaints))
    return bytes(output)
