import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pi_lookout.state.rules.shell.runs import MAX_LINE_LENGTH, find_command

# Lines that bash can run with nothing but a stand-in for pytest.
RUN = [
    "pytest",
    "pytest -q tests/test_a.py",
    "cd . && pytest",
    "false || pytest",
    "true\npytest\n",
    "true\r\npytest -q\r\n",
    "true && \\\n  pytest \\\n -q",
    "pytest 2>&1 | tail -20",
    "pytest |\n tee log",
    "pytest > log; cat log",
    ">log pytest",
    "pytest; echo $? >&2",
    "pytest && echo done >/dev/null",
    "(cd . && pytest) | tee log",
    "{ pytest; } > log",
    "time (pytest)",
    "! pytest",
    "A=1 B='x y' pytest",
    "A=(1 2); pytest",
    "./bin/pytest",
    '"pytest" -q',
    "\\pytest",
    "bash -c 'cd . && pytest' | tee log",
    'sh -ec "pytest -q"',
    "bash -o pipefail -c pytest",
    "bash <<'END'\npytest\nEND",
    "eval 'pytest -q'",
    "time env -u X A=1 timeout -s KILL 60 nice -n 5 pytest",
    "command pytest",
    "echo a | xargs -n 1 pytest",
    "if pytest; then echo ok; else echo no; fi",
    "if [[ -d . && 1 < 2 ]]; then pytest; fi",
    "for x in a b; do pytest $x; done",
    "for ((i = 0; i < 1; i++)); do pytest; done",
    "case a in b) echo b;; a|c) pytest;; esac",
    "(case a in a) echo a;; esac; pytest)",
    'out=$(pytest -q); echo "$out"',
    'echo "result: $(pytest)"',
    "echo `pytest`",
    "cat <(pytest)",
    "cat > a <<END\nit's (\nEND\npytest",
    "cat > a <<-END && pytest\n\trm a\n\tEND",
    "echo $((1 << 2)) ${#A} a#b\npytest # rm a",
    "f() { rm a; }; pytest",
    "pytest; touch a; pytest",
]
RUN_EARLIER = [
    "pytest; touch a",
    "pytest && echo x > a",
    "pytest\ncat >> a <<END\nx\nEND",
    "pytest | tail -1; touch a",
    "(pytest; touch a) | cat",
    "bash -c 'pytest; touch a'",
    "bash -c pytest; touch a",
    "pytest; echo $(touch a)",
    "touch a $(pytest)",
]
NOT_RUN = [
    "",
    "echo pytest",
    "echo run pytest; ls",
    "grep -r pytest .",
    "which pytest",
    "command -v pytest",
    "# pytest",
    "true # ; pytest",
    "echo 'a; pytest'",
    'echo "a && pytest"',
    'echo "a\npytest\n"',
    "echo $'it\\'s; pytest'",
    "echo '$(pytest)'",
    "echo a\\; pytest",
    "echo a \\\n pytest",
    "echo > pytest",
    "cat <<END\npytest\nEND",
    "cat <<A <<'B'\nx\nA\npytest\nB",
    "echo \"$(cat <<'END'\nit's )\npytest\nEND\n)\"",
    "cat <<< pytest",
    "A=pytest",
    "A=(x pytest)",
    "pytest-watch",
    "mypytest",
    "for pytest in pytest; do :; done",
    "case a in\npytest) :;;\nb | pytest) :;;\nesac",
    "[[ a && pytest ]]",
    "f() {\n pytest\n}",
    "function f { pytest; }",
    "bash -c 'echo pytest' pytest",
    "bash -nc pytest",
    "env -u pytest true",
]
VERDICTS = dict.fromkeys(RUN, "last") | dict.fromkeys(RUN_EARLIER, "earlier") | dict.fromkeys(NOT_RUN)


@pytest.mark.parametrize("line", VERDICTS)
def test_agrees_with_bash(line, tmp_path):
    program = tmp_path / "bin/pytest"
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\n: > '{tmp_path}/ran'\n")
    program.chmod(0o755)
    environment = {"PATH": f"{program.parent}:/usr/bin:/bin"}
    subprocess.run(["bash", "-c", line], cwd=tmp_path, env=environment, capture_output=True, stdin=subprocess.DEVNULL)
    assert find_command(line, "pytest") == VERDICTS[line]
    assert (tmp_path / "ran").exists() == bool(VERDICTS[line])


@pytest.mark.parametrize(
    ("line", "wanted", "verdict"),
    [
        ("uv run --frozen --with rich pytest", "pytest", "last"),
        ("uv run --with pytest python a.py", "pytest", None),
        ("poetry run python3.12 -W error -m pytest", "pytest", "last"),
        ("coverage run -m pytest", "pytest", "last"),
        ("python -m pip install pytest", "pytest", None),
        ("python -c pytest", "pytest", None),
        ("uv add pytest", "pytest", None),
        ("pytest && git add -A && git commit -m done", "pytest", "last"),
        ("pytest && git checkout .", "pytest", "earlier"),
        ("pytest && yarn test", "pytest", "earlier"),
        ("npx -y vitest@3 run", "vitest", "last"),
        ("pnpm exec tsc --noEmit", "tsc", "last"),
        ("yarn jest", "jest", "last"),
        ("npm test -- --watch=false", "npm test", "last"),
        ("npm --prefix web run test", "npm test", "last"),
        ("npm test", "npm run test", "last"),
        ("npm run test:unit", "npm test", None),
        ("npm install test", "npm test", None),
        ("npm", "npm test", None),
        ("test -f a", "pnpm test", None),
        ("cargo +nightly test", "cargo test", "last"),
        ("make -j4 lint test", "make test", "last"),
        ("make lint", "make test", None),
        ("ruff check . --fix", "ruff check --fix", "last"),
        ("ruff check .", "ruff check --fix", None),
        ("pytest -q ./tests/", "pytest tests", "last"),
        ("pytest tests/one.py", "pytest tests", None),
        ("uv run -q pytest", "uv run pytest", "last"),
        ("python3 -m pytest", "python -m pytest", "last"),
        ("bash ./scripts/test", "scripts/test", "last"),
        ("/repo/scripts/test", "./scripts/test", "last"),
        ("other/test", "scripts/test", None),
        ("test -f a", "scripts/test", None),
        ("npm run lint; npm test", "npm run lint && npm test", "last"),
        ("npm run lint; touch a; npm test", "npm run lint && npm test", "earlier"),
        ("npm test", "npm run lint && npm test", None),
        ("npm --prefix web test", "cd web && npm test", "last"),
        ("pytest", "# nothing", None),
    ],
)
def test_programs_and_their_arguments(line, wanted, verdict):
    assert find_command(line, wanted) == verdict


@pytest.mark.parametrize("piece", ["(", "$(", '"$(', "`", "{ ", "f(){ ", "${", "$((", "<<a\n", "env ", "eval ", "a|"])
def test_endless_nesting_ends(piece):
    assert find_command(piece * 10_000, "pytest") is None


def test_a_line_past_the_limit_is_not_read():
    assert find_command("pytest " + "a" * MAX_LINE_LENGTH, "pytest") is None


PIECES = [*" \n\r\\'\"`$(){}[]<>|&;#=!-\0\udc80", "pytest", "bash -c", "case", "esac", "function", "<<", "npm", "[["]
LINES = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(LINES, LINES)
def test_any_text_gets_an_answer(line, wanted):
    assert find_command(line, wanted) in ("last", "earlier", None)
    assert find_command(f"pytest\n{line}", "pytest") is not None
