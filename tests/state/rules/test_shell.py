import json
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pi_lookout.state.rules.shell import places
from pi_lookout.state.rules.shell.runs import check_run
from pi_lookout.state.rules.shell.syntax import MAX_LINE_LENGTH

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


def place_in(line, wanted):
    """Gives "earlier" if the line goes on to write the file `a`."""
    run = check_run(line, [wanted], True, "/nowhere", ["/nowhere/a"])
    return run and ("earlier" if run.then_writes else "last")


@pytest.fixture
def bash(tmp_path):
    """Runs a line with a stand-in for pytest. Gives whether the line succeeded, and whether pytest ran."""
    program, ran = tmp_path / "bin/pytest", tmp_path / "ran"
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\n: > '{ran}'\nexit $STATUS\n")
    program.chmod(0o755)

    def run(line, status=0):
        ran.unlink(missing_ok=True)
        environment = {"PATH": f"{program.parent}:/usr/bin:/bin", "STATUS": str(status)}
        done = subprocess.run(["bash", "-c", line], cwd=tmp_path, env=environment, capture_output=True, input=b"")
        return done.returncode == 0, ran.exists()

    return run


@pytest.mark.parametrize("line", VERDICTS)
def test_agrees_with_bash(line, bash):
    assert place_in(line, "pytest") == VERDICTS[line]
    assert bash(line)[1] == bool(VERDICTS[line])


SHOWN = [
    "pytest",
    "pytest;\n",
    "cd . && pytest -q > log 2>&1 && echo ok",
    "echo a; pytest",
    "false || true && pytest",
    "echo a | pytest",
    "set -o pipefail; pytest | tail",
    "cd . && set -o pipefail && pytest |& tail",
    "set -euo pipefail\npytest | tail\necho done",
    "set -e; pytest; echo done",
    "set -o errexit; (pytest; echo a); echo b",
    "bash -ec 'pytest; echo a' && echo b",
    "bash -o pipefail -c 'pytest | cat'",
    "pytest || exit 1; echo done",
    "true && pytest || { echo no; exit 2; }; echo done",
    "pytest || exit",
    "pytest; exit $?",
    "pytest | tail; exit ${PIPESTATUS[0]}",
    "pytest > log; status=$?; tail log | cat; exit $status",
    "(pytest) && { echo a; }",
    "out=$(pytest) && echo $out",
    "f() { pytest; }; f",
    "exec pytest",
    "timeout 9 env A=1 pytest",
    "pytest && pytest | cat",
    "if true; then :; fi && pytest",
]
HIDDEN = [
    "pytest | tail",
    "pytest || true",
    "pytest; echo $?",
    "pytest && echo yes || echo no",
    "true || pytest",
    "pytest & wait",
    "if pytest; then :; fi",
    "! pytest",
    "for x in a; do pytest; done; true",
    "echo $(pytest)",
    "export out=$(pytest)",
    "cat <(pytest)",
    "set -e; pytest | tail",
    "set -e; pytest && echo a; echo b",
    "set -e; { pytest && echo a; }; echo b",
    "set -e; f() { set +e; pytest; }; f; echo a",
    "true | pytest; exit ${PIPESTATUS[0]}",
    "pytest; status=$?; status=0; exit $status",
    "pytest; echo; status=$?; exit $status",
    "set -e; set +e; pytest; echo a",
    "set -e; (pytest; echo a) && echo b",
    "set -e; out=$(pytest; echo a)",
    "set -e; bash -c 'pytest; echo a'",
    "(set -e); pytest; echo a",
    "false && set -e; pytest; echo a",
    "if false; then set -o pipefail; fi; pytest | cat",
    "set -o pipefail; bash -c 'pytest | cat'",
    "set -- -e; pytest; echo a",
    "pytest || exit 0",
    "pytest || exit 256",
    "pytest || { echo no; exit; }",
    "pytest || (exit 1); echo a",
    "[ -f nosuch ] || exit 0; pytest",
    "trap 'exit 0' EXIT; pytest",
    "true | xargs -r pytest",
    "if true; then pytest; fi | cat",
]


@pytest.mark.parametrize("line", SHOWN + HIDDEN)
def test_a_run_has_passed_only_if_the_lines_success_proves_it(line, bash):
    outcomes = [check_run(line, ["pytest"], succeeded, "/").outcome for succeeded in (True, False)]
    assert outcomes == (["passed", "failed"] if line in SHOWN else ["hidden", "hidden"])
    assert bash(line, status=1)[0] == (line in HIDDEN)


def _joined(inner):
    operators = st.sampled_from(["; ", " && ", " && ", " || ", " | ", "\n"])
    forms = ["( {} )", "{{ {}; }}", "{{ ! {{ {}; }}; }}", "x=$( {} )", "if {}; then :; fi", "f() {{ {}; }}; f"]
    return st.tuples(inner, operators, inner).map("".join) | st.builds(str.format, st.sampled_from(forms), inner)


STEPS = ["pytest", "pytest", "true", "false", "set -e", "set +e", "set -o pipefail", "exit 0", "exit 1", "exit"]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.recursive(st.sampled_from(STEPS), _joined, max_leaves=6))
def test_no_line_that_is_said_to_prove_a_run_succeeds_when_the_run_fails(line):
    run = check_run(line, ["pytest"], True, "/")
    if run and run.outcome == "passed":
        assert subprocess.run(["bash", "-c", f"pytest() {{ return 1; }}\n{line}"], input=b"").returncode


@pytest.mark.parametrize(
    ("after", "writes"),
    [
        ("pytest", False),
        ("pytest src && mypy src && ruff check src/a.py", False),
        ("git add -A && git commit -m src && git checkout -b next", False),
        ("cat src/a.py > copy; cp src/a.py /tmp; sed s/a/b/ src/a.py", False),
        ("echo 5 > src/b.py; git checkout -- src/b.py; cp x src/", False),
        ("echo 5 > src/a.py", True),
        ("cd src && sed -i s/a/b/ *.py", True),
        ("mv src/{a,b}.py", True),
        ("git checkout src", True),
        ("git checkout main", True),
        ("git stash", True),
        ("black .", True),
        ("ruff check --fix src", True),
        ("for f in src/*.py; do perl -pi -e s/a/b/ $f; done", True),
        ("git ls-files | xargs sed -i s/a/b/", True),
        ("python - <<END\nopen('src/a.py', 'w')\nEND", True),
    ],
)
def test_what_follows_a_run_may_change_the_files_again(after, writes):
    run = check_run(f"ruff format src && {after}", ["make fmt", "ruff format"], True, "/p", ["/p/src/a.py"])
    assert (run.command, run.then_writes) == ("ruff format", writes)


@pytest.mark.parametrize(
    ("line", "wanted", "outcome"),
    [
        ("npm test", "vitest run", "passed"),
        ("npm t", "tsc", "passed"),
        ("npm test --ignore-scripts", "tsc", None),
        ("pnpm test", "eslint .", "passed"),
        ("yarn test | tail", "vitest", "hidden"),
        ("bun run test", "vitest", "passed"),
        ("bun test", "vitest", None),
        ("npm test", "npm run unit", "passed"),
        ("npm run unit -- --coverage", "vitest --coverage", "passed"),
        ("npm run unit --coverage", "vitest --coverage", None),
        ("npm run lax", "vitest", "hidden"),
        ("npm run loop", "vitest", None),
        ("cd web && npm test", "jest", "passed"),
        ("cd web/src && npm test", "vitest", None),
        ("npm --prefix web test", "jest", "passed"),
        ("pnpm -C web run test", "jest", "passed"),
        ("npm test -w web", "vitest", None),
        ("npm install", "vitest", None),
        ("pytest --version", "pytest", None),
        ("pytest | tail", "pytest | tail", "passed"),
        ("! grep -r TODO src", "! grep -r TODO src", "passed"),
        ("make a; make b", "make a && make b", "hidden"),
    ],
)
def test_package_scripts_and_whole_lines(line, wanted, outcome, tmp_path):
    scripts = {"pretest": "tsc", "test": "npm run unit", "posttest": "eslint .", "unit": "vitest run"}
    scripts |= {"lax": "vitest || true", "loop": "npm run loop; npm run loop", "install": "vitest"}
    (tmp_path / "package.json").write_text(json.dumps({"scripts": scripts}))
    (tmp_path / "web").mkdir()
    (tmp_path / "web/package.json").write_text('{"scripts": {"test": "jest"}}')
    run = check_run(line, [wanted], True, str(tmp_path))
    assert (run and run.outcome) == outcome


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
        ("pytest && yarn test", "pytest", "last"),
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
    assert place_in(line, wanted) == verdict


@pytest.mark.parametrize("piece", ["(", "$(", '"$(', "`", "{ ", "f(){ ", "${", "$((", "<<a\n", "env ", "eval ", "a|"])
def test_endless_nesting_ends(piece):
    assert place_in(piece * 10_000, "pytest") is None


def test_a_line_past_the_limit_is_not_read():
    assert place_in("pytest " + "a" * MAX_LINE_LENGTH, "pytest") is None


PIECES = [*" \n\r\\'\"`$(){}[]<>|&;#=!-\0\udc80", "pytest", "bash -c", "case", "esac", "function", "<<", "npm", "[["]
PIECES += ["for ", "if ", "done", "cd ", "git ", "find ", "sed -i ", "mv ", "-C ", "-delete ", "$a", "a=", "popd", "*"]
LINES = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(LINES, LINES)
def test_any_text_gets_an_answer(line, wanted):
    assert place_in(line, wanted) in ("last", "earlier", None)
    paths = places.folders_entered(line, "/p") + places.named_paths(line, "/p") + places.written_paths(line, "/p")
    assert all(path.startswith("/") and "\0" not in path and places.names(paths, path) for path in paths)
    assert places.may_change_files(line) or not (places.edited_in_place(line, "/p") or places.written_paths(line, "/p"))
    assert place_in(f"pytest\n{line}", "pytest") is not None
