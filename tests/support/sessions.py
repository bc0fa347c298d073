"""What the tests of the notes in real Pi share."""

import os
import signal


def starting(notes, *openings):
    return [note for note in notes if note.startswith(openings)]


def git_line(repo, state="clean", branch="main"):
    return f"Git: branch {branch}, at {repo.git('rev-parse', 'HEAD')[:8]}, {state}"


def extension(sandbox, name, body):
    """Writes an extension whose function has this body. Returns the arguments that load it."""
    file = sandbox.root / f"{name}.js"
    file.write_text(f"export default function (pi) {{ {body} }}")
    return "-e", file


def controls(sandbox):
    """Commands for what only Pi's terminal interface offers: /goto ENTRY is /tree, and /again is /reload."""
    return extension(
        sandbox,
        "controls",
        'pi.registerCommand("goto", {handler: (id, ctx) => ctx.navigateTree(id, {summarize: false})});'
        'pi.registerCommand("again", {handler: (_, ctx) => ctx.reload()});',
    )


def kill_daemon(sandbox):
    pid = sandbox.daemon_pid()
    os.kill(pid, signal.SIGKILL)
    return pid


def bar_daemon(sandbox):
    """No daemon can start from now on: a folder has the place of its socket."""
    sandbox.setup()
    sandbox.lookout("daemon", "stop")
    (sandbox.runtime / "pi-lookout/daemon.sock").mkdir()
