"""A cast's copy of an ignored file is in no diff and no commit."""

import pytest

from support.materia import MESSAGE, PASS, Materia, command

ENV = "echo KEY=hunter2 >.env"
EXAMPLE = "echo KEY=blank >settings; git add .; git commit -qm Example"
COPIES = {
    "copied": (ENV, "cp .env settings; echo B=2 >>.env"),
    "moved": (ENV, "mv .env settings; echo B=2 >>.env"),
    "over a tracked file": (f"{ENV}; {EXAMPLE}", "cp .env settings"),
    "beside a backup": (f"{ENV}; cp .env .env.bak", "cp .env settings"),
    "after an edit": (ENV, "sed -i s/KEY/TOKEN/ .env; cp .env settings"),
    "through a link": ("echo KEY=hunter2 >../shared; ln -s ../shared .env", "cp .env settings"),
    "from an ignored folder": ("mkdir secrets; echo KEY=hunter2 >secrets/key", "cp secrets/key settings"),
}
IN_PRIVATE_TREES = ["copied", "over a tracked file", "after an edit"]


def cast(sandbox, setup, work, isolate=False):
    repo = sandbox.repo(files={".gitignore": "/.env\nsecrets/\nbuild/\n"})
    repo.sh(setup)
    materia = Materia(sandbox, repo)
    nodes = {"work": command(f"{work}; echo harmless >other", next="evaluator")}
    materia.loadout(
        **({"isolate": True, "copy": [".env"]} if isolate else {}), pipeline={"entry": "work", "nodes": nodes}
    )
    materia.script(PASS, MESSAGE)
    materia.output = materia("run", "x", "--commit").stdout
    return repo, materia


@pytest.mark.parametrize(
    ("way", "isolate"), [(way, False) for way in COPIES] + [(way, True) for way in IN_PRIVATE_TREES]
)
def test_a_copy_is_neither_shown_nor_committed(sandbox, way, isolate):
    repo, materia = cast(sandbox, *COPIES[way], isolate)
    assert "settings" in materia.output
    for text in (repo.git("log", "-p"), "".join(request.user_text for request in materia.requests)):
        assert "harmless" in text and "hunter2" not in text


@pytest.mark.parametrize(
    ("setup", "work"),
    [
        (f"{EXAMPLE}; cp settings .env", "mv settings made"),
        ("echo {} >.env", "echo {} >made"),
        (f"{EXAMPLE}; cp settings .env", "echo A=1 >>.env; cp settings made; echo A=1 >>made"),
        (f"{EXAMPLE}; ln -s settings .env", "echo more >>settings; cp settings made"),
        ("echo picture >logo; mkdir build; cp logo build", "cp logo made"),
        # A moment must pass, since file times are coarse.
        (ENV, "echo KEY=new >made; until [ .env -nt made ]; do cp made .env; done"),
    ],
)
def test_what_an_ignored_file_repeats_is_no_secret(sandbox, setup, work):
    repo, _ = cast(sandbox, setup, work)
    assert "made" in repo.git("ls-files").split()
