"""/timeline, /undo, /redo and the offers on /tree and fork, in real Pi."""

import json
import re

from support.model import bash, meanwhile, say, write
from support.sessions import controls, extension
from support.timeline import Worker


class Person:
    """Picks the options that hold these words, in turn, and then presses Esc."""

    def __init__(self, *words):
        self.words = list(words)

    def __call__(self, options):
        word = self.words.pop(0) if self.words else None
        return next((option for option in options if word and word in option), None)


def dialogs(pi):
    return [event for event in pi.events if event.get("method") in ("select", "confirm")]


def test_undo_shows_its_plan_first_and_the_model_is_told(sandbox, repo):
    pi = sandbox.pi(repo)
    pi.prompt(write("edited.txt"), bash("echo made > made.txt"), text="Make two files")
    assert pi.slash("/undo") == [] and (repo / "edited.txt").exists()
    edited, made = dialogs(pi)[-1]["title"].split("could be yours")
    assert "Make two files" in edited and "edited.txt" in edited and "made.txt" in made

    pi.choose = Person("Only")
    assert "made.txt: as you chose" in pi.slash("/undo")[0]
    assert repo.git("status", "--short") == "?? made.txt"
    assert any("Put back" in note and "edited.txt" in note for note in pi.next_notes())
    assert "Redid" in pi.slash("/redo")[0] and (repo / "edited.txt").exists()

    def delete_one_and_agree(options):
        (repo / "made.txt").unlink()
        return options[0]

    pi.choose = delete_one_and_agree
    assert "have changed since that was shown" in pi.slash("/undo")[0] and (repo / "edited.txt").exists()
    repo.write("edited.txt", "changed by me\n")
    assert "edited.txt: changed again since" in pi.slash("/undo edited.txt")[0]


def test_a_rescue_by_the_model_and_by_the_picker_and_the_models_own_undo(sandbox, repo):
    def run_what_it_was_told(request):
        return bash(re.search("pi-lookout restore .*", request.user_text)[0])

    pi = sandbox.pi(repo)
    pi.prompt(meanwhile(lambda: repo.write("README.md", "my work\n"), bash("git checkout .")), run_what_it_was_told)
    assert (repo / "README.md").read_text() == "my work\n"

    repo.write("README.md", "later\n")
    pi.choose = Person("LOSS", "Restore")
    assert "Restored what was lost" in pi.slash("/timeline")[0]
    assert "-my work\n+hello" in dialogs(pi)[1]["title"] and (repo / "README.md").read_text() == "my work\n"

    pi.prompt(write("new.txt"), text="Make a file")
    assert "Make a file" in pi.prompt(bash("pi-lookout undo"), say())[1].results[0]
    assert not (repo / "new.txt").exists()


def test_files_follow_tree_and_fork_only_when_asked(sandbox, repo):
    pi = sandbox.pi(repo, *controls(sandbox))
    for name in ("one", "two", "three"):
        pi.prompt(write(name), text=f"Make {name}")
    _, two, three = (message["entryId"] for message in pi.command("get_fork_messages")["messages"])
    end = pi.command("get_entries")["leafId"]

    def files():
        return repo.git("ls-files", "--others").split()

    pi.slash(f"/goto {two}")
    assert "2 prompts" in dialogs(pi)[-1]["title"] and files() == ["one", "three", "two"]
    pi.slash(f"/goto {end}")
    assert len(dialogs(pi)) == 1

    pi.choose = Person("Undo 2 files", "Redo 2 files", "Undo 1 file")
    pi.slash(f"/goto {two}")
    assert files() == ["one"]
    pi.slash(f"/goto {end}")
    assert files() == ["one", "three", "two"]
    pi.command("fork", entryId=three)
    assert files() == ["one", "two"]
    assert "Make two" in pi.slash("/undo")[0] and files() == ["one"]


def test_undo_takes_another_sessions_prompt_only_if_an_account_names_it(sandbox, repo):
    message = '{customType: "account", content: "Done.", details: {timelinePrompt}}'
    handler = f"(timelinePrompt) => pi.sendMessage({message}, {{triggerTurn: false}})"
    pi = sandbox.pi(repo, *extension(sandbox, "account", f'pi.registerCommand("account", {{handler: {handler}}});'))
    Worker(sandbox, repo, "cast").prompt("Build it").write("built.txt", "built\n")
    assert "Nothing to undo" in pi.slash("/undo")[0]
    (step,) = json.loads(sandbox.lookout("timeline", "--json", cwd=repo.path).stdout)["steps"]
    pi.slash(f"/account {step['calls'][0]['prompt']}")
    assert "Build it" in pi.slash("/undo")[0] and not (repo / "built.txt").exists()
