"""A cast as a person sees it: in Pi's terminal UI and in a shell, both under tmux at 80 columns."""

import shutil
import threading

import pytest

from support.materia import MESSAGE, PASS, Materia, Team, command, free_plan, only, plan, reject, write
from support.model import bash, say
from support.sandbox import wait_until

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")


class Screen:
    def __init__(self, sandbox, folder):
        self.sandbox, self.folder = sandbox, folder

    def tmux(self, *arguments, **options):
        socket = self.sandbox.root / "tmux"
        return self.sandbox.run(shutil.which("tmux"), "-u", "-S", socket, *arguments, cwd=self.folder, **options).stdout

    def start(self, line):
        self.tmux("-f", "/dev/null", "new-session", "-d", "-x", "80", "-y", "40", f"{line}; read _")

    @property
    def text(self):
        return self.tmux("capture-pane", "-p")

    def sees(self, *texts):
        try:
            wait_until(lambda: (shown := self.text) and all(text in shown for text in texts), timeout=60)
        finally:
            print(self.text)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def enter(self, text):
        self.press("-l", text)
        self.sees(text)
        self.press("Enter")


@pytest.fixture
def screen(sandbox, repo):
    screen = Screen(sandbox, repo)
    yield screen
    screen.tmux("kill-server", check=False)


def test_a_cast_runs_beside_the_chat(sandbox, repo, screen):
    model, materia = sandbox.setup(), Materia(sandbox, repo)
    typing = threading.Event()
    materia.script(lambda _: typing.wait(60) and plan("a"), plan("a", "b"))
    model.script += [write("a.txt"), say(), reject("Too short."), bash("sleep 600"), say("Hello from the chat.")]
    screen.start("pi")
    screen.sees("one")
    screen.enter("/materia run Make it")
    screen.sees("> planner     Make it")
    screen.press("-l", "half a thought")
    screen.sees("half a thought")
    typing.set()
    screen.sees("A question is waiting")
    screen.press("C-u")
    screen.sees("1. Title a", "Build this plan?")
    screen.press("Down", "Enter")
    screen.sees("What should change?")
    screen.enter("Add a b")
    screen.sees("2. Title b", "Build this plan?")
    assert "Add a b" in model.requests[1].user_text
    screen.press("Enter")
    screen.sees("> builder     Title a (attempt 2)", "bash sleep 600", "sent back: Too short.", "pending     Title b")
    assert "Add a b" in model.requests[2].user_text

    screen.enter("Are you there?")
    screen.sees("Hello from the chat.")
    screen.press("-l", "/mater")
    screen.sees("Plan, build")
    screen.press("Escape")
    wait_until(lambda: "Plan, build" not in screen.text)
    screen.press("C-u")
    screen.enter("/materia list")
    screen.sees("running")
    screen.enter("/new")
    screen.sees("Leave this session?")
    screen.press("Down", "Enter")
    screen.sees("bash sleep 600")
    screen.enter("/fork")
    screen.sees("Fork from")
    screen.press("Enter")
    screen.sees("Leave this session?")
    screen.press("Down", "Enter")
    screen.sees("bash sleep 600")
    screen.enter("/materia cancel")
    screen.sees("Continue at builder")

    repo.write(".git/make", "echo generated > unnamed")
    materia.script(bash("sh .git/make"), say(), PASS, write("b.txt"), say(), PASS, MESSAGE)
    screen.enter("/materia resume")
    screen.sees("Commit the cast's work?", "[x] b.txt", "[ ] unnamed  (changed only during a command; may be yours)")
    screen.press("Down", "Enter")
    screen.sees("+generated", "→ Yes")
    screen.press("Down", "Down", "Enter")
    screen.sees("Pick a file")
    screen.press("Down", "Down", "Down", "Enter")
    screen.sees("[x] unnamed")
    screen.press("Down", "Down", "Enter")
    screen.sees("[ ] b.txt")
    screen.press("Enter")
    screen.sees("Yes, without 1 of its files")
    screen.press("Down", "Down", "Enter")
    screen.sees("completed: 2/2 tasks done", "as you chose: b.txt")
    assert repo.git("show", "--name-only", "--format=") == "a.txt\nunnamed"


def test_a_plan_that_is_declined_in_a_shell_builds_nothing_and_is_not_paid_for_twice(sandbox, repo, screen):
    materia = Materia(sandbox, repo)
    materia.loadout(pipeline={"nodes": {"builder": command("touch built")}})
    materia.script(plan("a"), plan("b"))
    screen.start("pi-lookout materia run x; read _; clear; pi-lookout materia resume")
    screen.sees("1. Title a", "Build this plan?")
    screen.press("n", "Enter")
    screen.sees("- works\nBuild this plan? [y]es, [c]hange it, [N]o n\n", "You declined the plan.")
    assert not (repo / "built").exists()
    screen.press("Enter")
    wait_until(lambda: "declined" not in screen.text)
    screen.sees("1. Title a", "Build this plan?")
    screen.press("c", "Enter")
    screen.sees("What should change?")
    screen.enter("Make b instead")
    screen.sees("1. Title b")
    screen.press("y", "Enter")
    screen.sees("completed: 1/1 tasks done")
    assert len(materia.requests) == 2 and "Title a" in materia.requests[1].user_text and (repo / "built").exists()


def test_an_overlap_is_put_to_the_user_in_a_shell_even_with_auto_commit(sandbox, repo, screen):
    repo.write("README.md", "mine\n")
    materia = Materia(sandbox, repo)
    materia.loadout(autoCommit=True, **only(work=command("echo cast | tee new >> README.md", next="maintainer")))
    repo.write("new", "mine\n")
    materia.script(MESSAGE)
    screen.start("pi-lookout materia run x")
    screen.sees("[ ] new  (its changes and yours overlap)", "1. Choose the files")
    screen.press("1", "Enter")
    screen.sees("3. [ ] new")
    screen.press("3", "Enter")
    screen.sees("3. [x] new  (WITH your changes in it)")
    screen.press("1", "Enter", "y", "Enter")
    screen.sees("Checkpoint", "yours stay uncommitted, in: README.md")
    assert repo.git("show", "--name-only", "--format=") == "README.md\nnew"


def test_tasks_in_flight_are_shown_and_cancelled_together(sandbox, repo, screen):
    Materia(sandbox, repo).loadout(parallel=2, confirmPlan=False)
    scripts = {"a": [bash("sleep 601")], "b": [write("b"), say(), PASS], "c": [bash("sleep 603")]}
    Team(sandbox.setup(), [free_plan(a=[], b=[], c=[], d=["a"])], **scripts)
    screen.start("pi")
    screen.sees("one")
    screen.enter("/materia run Make it")
    screen.sees(
        "> builder     Title a", "bash sleep 601", "finished    Title b", "bash sleep 603", "pending     Title d"
    )
    screen.enter("/materia cancel")
    screen.sees("Continue at builder")
    assert len(repo.git("worktree", "list").splitlines()) == 1
