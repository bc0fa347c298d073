"""A loss, and a reminder's send-back, as the model and the user meet them in real Pi."""

from support.model import bash, call, meanwhile, say, write
from support.sandbox import wait_until
from support.sessions import extension, starting

WIPE = "git checkout . && git clean -fd"


def test_an_edit_saved_while_the_model_thinks_is_rescued(sandbox, repo):
    pi = sandbox.pi(repo)
    save = meanwhile(lambda: repo.sh("echo my work >>README.md; echo my notes >notes.md"), bash(WIPE))
    (note,) = starting(pi.prompt(save)[1].new_notes, "Uncommitted work")
    assert "README.md, notes.md" in note and "restore --before" in pi.notifications[-1]
    assert pi.footer == "lookout: 2 files rescued (/timeline)"


def test_print_mode_warns_on_standard_error_and_keeps_the_answer(sandbox, repo):
    repo.write(".pi/reminders.json", '[{"glob": "*.py", "reminder": "Test.", "until": "true"}]')
    repo.commit()
    repo.write("notes.md", "my notes\n")
    model = sandbox.setup()
    model.script[:] = [bash(WIPE), write("a.py"), say("The answer."), bash("true"), say("The answer, again.")]
    result = sandbox.run("pi", "-p", "Go", cwd=repo, timeout=60)
    assert "discarded during the agent's command: notes.md" in result.stderr
    assert "give your whole answer again" in model.requests[3].user_text and result.stdout == "The answer, again.\n"


def test_an_aborted_command_is_over_and_its_loss_is_told(sandbox, repo):
    repo.write("notes.md", "my notes\n")
    pi = sandbox.pi(repo)
    pi.model.script[:] = [bash("rm notes.md; sleep 600")]
    pi.command("prompt", message="Go.")
    wait_until(lambda: not (repo / "notes.md").exists())
    pi.command("abort")
    pi.wait_for(lambda event: event["type"] == "agent_settled")
    repo.write("later.md")
    wait_until(lambda: "later.md" in sandbox.lookout("timeline", cwd=repo.path).stdout)
    (request,) = pi.prompt()
    assert "Changed while none of your tools ran: later.md (added)" in request.notes
    (note,) = starting(request.notes, "Uncommitted work")
    repo.sh(note.rpartition("with: ")[2])
    assert (repo / "notes.md").read_text() == "my notes\n"


def test_a_write_whose_path_a_later_extension_changes(sandbox, repo):
    sandbox.setup()
    rewrite = 'export default (pi) => pi.on("tool_call", ({ input }) => void (input.path = input.path.slice(1)));'
    (sandbox.agent_dir / "extensions/zz.js").write_text(rewrite)
    repo.write("essay.md", "my long and careful work\n")
    (note,) = starting(sandbox.pi(repo).reply_to(write("@essay.md", "gone\n")).new_notes, "Uncommitted work")
    assert "during your last write: essay.md" in note


def test_another_extensions_edit_of_several_files_is_undone_whole(sandbox):
    repo = sandbox.repo(files={"a.py": "a = 1\n", "b.py": "b = 1\n"})
    body = """pi.registerTool({name: "edit", description: "", parameters: {type: "object"}, async execute(_, input) {
        for (const path of [input.path, ...input.also]) (await import("node:fs")).appendFileSync(path, "more");
        return {content: []}; }});"""
    pi = sandbox.pi(repo, *extension(sandbox, "several", body))
    assert not starting(pi.reply_to(call("edit", path="a.py", also=["b.py"])).new_notes, "Changed while none")
    sandbox.lookout("undo", cwd=repo)
    assert repo.git("status", "-s") == ""
