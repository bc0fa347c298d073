import fnmatch
import json
import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pi_lookout.state.base.errors import LookoutError
from pi_lookout.state.rules.globs.glob_set import GlobSet

PICOMATCH = json.loads((Path(__file__).parents[2] / "data/globs.json").read_text())
PROJECT = "/nowhere/pro[j]ect"
quick = settings(max_examples=300, derandomize=True, deadline=None, database=None)


def matched(glob, paths):
    globs = GlobSet(PROJECT, [glob])
    return [path for path in paths if globs.matching(path if path.startswith("/") else f"{PROJECT}/{path}")]


def test_picomatchs_verdicts_with_all_globs_in_one_set():
    globs = GlobSet(PROJECT, list(PICOMATCH["globs"]))
    for path in PICOMATCH["paths"]:
        expected = [number for number, paths in enumerate(PICOMATCH["globs"].values()) if path in paths]
        assert globs.matching(f"{PROJECT}/{path}") == expected, path


@pytest.mark.parametrize(
    ("glob", "yes", "no"),
    [
        ("app/(auth)/**", ["app/(auth)/a", "app/auth/a"], ["app/a"]),
        ("app/[post-id]/*", ["app/[post-id]/a"], ["app/post-id/a"]),
        ("app/[[...slug]]/*", ["app/[[...slug]]/a"], ["app/a/a"]),
        ("[!a].ts", ["b.ts", "!.ts"], ["a.ts"]),
        ("a[^x]b", ["a-b"], ["a/b"]),
        ("[]a-]", ["]", "a", "-"], ["b"]),
        ("v[0-9]+.md", ["v1.md", "v12.md"], ["v.md"]),
        ("{01..12}", ["01", "12"], ["1", "13", "00"]),
        ("{10..1..3}", ["10", "1"], ["2"]),
        ("{-2..2}", ["-2", "0"], ["-3"]),
        ("{a..c}", ["b"], ["d"]),
        ("{1..1000000000}", ["1", "987654321", "1000000000"], ["0", "01", "1000000001"]),
        ("{**/a,b/**}", ["a", "x/y/a", "b", "b/x/y"], ["xa", "bx"]),
        ("{src,}/*", ["src/a"], ["/a"]),
        ("{./a,/etc}/*", ["a/x", "/etc/x"], ["etc/x"]),
        ("*/**", ["a/b"], ["a"]),
        ("a/**/**", ["a", "a/b/c"], ["ab"]),
        ("a/**{.js,.ts}", ["a/b/c.ts"], ["b.ts"]),
        ("src/", [], ["src", "src/a"]),
        ("src/!(test)/**", ["src/a/b", "src/testing/b"], ["src/test/b"]),
        ("!(_)*.scss", ["a.scss"], ["_a.scss"]),
        ("!(src/**)", ["a", "lib/a"], ["src/a"]),
        ("**/!(*.test|*.spec).{js,ts}", ["a/b.js"], ["a/b.spec.ts"]),
        ("*.ts?(x)", ["a.ts", "a.tsx"], ["a.tsxx"]),
        ("*.js|*.ts", ["a.js", "a.ts"], ["a.md"]),
        ("(?:a|b)?c", ["ac", "c"], ["xc"]),
        ('"*".ts', ["*.ts"], ["a.ts"]),
        ("*{a,(b", ["x{a,(b"], ["xa"]),
        ("c++/*", ["c++/a"], ["c/a"]),
        ("src\\**\\*.ts", ["src/a.ts", "src/a/b.ts"], ["a.ts"]),
        ("a/\\*", ["a/*"], ["a/b"]),
        ("**/a?b*", ["x\ny/a\nb\n", "\udcff/a\udcfeb", "a\U0001f600b"], ["a/b"]),
        ("*.ts", ["a\n.ts"], ["a.ts\n", "a.TS"]),
        ("caf\u00e9/*", ["cafe\u0301/a", "caf\udcc3\udca9/a"], ["cafe/a", "caf\udce9/a"]),
        ("cafe\u0301/*", ["caf\u00e9/a"], ["cafe/a"]),
        ("**", ["a"], ["/nowhere/a", f"{PROJECT}2/a"]),
        ("../shared/*", ["/nowhere/shared/a"], ["shared/a"]),
        ("../**", ["/nowhere/a/b"], ["a", "/a"]),
        ("/**/*.conf", ["/a.conf", "/etc/a.conf", "a.conf"], ["/etc/a"]),
        ("!/etc/**", ["a", "/usr/a"], ["/etc/a"]),
        ("!*.md", ["a", "/elsewhere/a.md"], ["a.md"]),
    ],
)
def test_syntax(glob, yes, no):
    assert matched(glob, yes + no) == yes


def test_links_are_followed(tmp_path, monkeypatch):
    real = tmp_path.resolve() / "real"
    (real / "manual").mkdir(parents=True)
    (tmp_path / "link").symlink_to(real)
    (real / "docs").symlink_to("manual")
    (real / "NOTES.md").symlink_to("manual/a.md")
    monkeypatch.setenv("HOME", str(tmp_path))
    globs = [f"{tmp_path}/link/**/*.md", "manual/*", "docs/**", "NOTES.md", "~/link/manual/*", "!docs/*", "*.md"]
    assert GlobSet(str(tmp_path / "link"), globs).matching(f"{real}/manual/a.md") == [0, 1, 2, 3, 4]


@settings(quick, max_examples=100)
@given(st.integers(0, 1200), st.integers(0, 1200), st.sampled_from([0, 5]))
def test_ranges_count(first, last, width):
    names = [str(number).zfill(width) for number in range(1250)]
    assert matched(f"{{{names[first]}..{names[last]}}}", names) == names[min(first, last) : max(first, last) + 1]


def plainly_matches(glob, path):
    if not glob or not path:
        return not glob and not path
    if glob[0] == "**":
        return any(plainly_matches(glob[1:], path[skip:]) for skip in range(len(path)))
    return fnmatch.fnmatchcase(path[0], glob[0]) and plainly_matches(glob[1:], path[1:])


def test_the_index_loses_no_match():
    pick = random.Random(1)
    names = ["a", "ab", "b.a", "ba.b", "a" * 30]
    parts = [*names, "*", "a*", "*b", "*.a", "?", "a?*", "[ab]*", "*a*b"]
    globs = [[*pick.choices([*parts, "**", "**", "**"], k=pick.randrange(4)), pick.choice(parts)] for _ in range(400)]
    together = GlobSet(PROJECT, ["/".join(glob) for glob in globs])
    for path in (pick.choices(names, k=pick.randint(1, 4)) for _ in range(300)):
        expected = [number for number, glob in enumerate(globs) if plainly_matches(glob, path)]
        assert together.matching("/".join([PROJECT, *path])) == expected


@pytest.mark.parametrize(
    ("glob", "yes", "no"),
    [
        ("*a" * 40 + "*b*", "a" * 200 + "b", "b" + "a" * 200),
        ("+(a|aa)b*", "a" * 200 + "b", "a" * 200 + "cb"),
        ("*(*(*(*(a))))b*", "a" * 200 + "b", "a" * 200 + "cb"),
        ("**/a/" * 40 + "b*", "a/" * 100 + "b", "a/" * 100 + "cb"),
        ("{a,b}" * 60, "ab" * 30, "ab" * 29 + "ac"),
        ("!(!(*a*a*a*b))", "a" * 200 + "b", "a" * 200),
    ],
    ids=lambda text: text[:12],
)
def test_globs_that_would_backtrack_for_ever(glob, yes, no):
    assert matched(glob, [yes, no]) == [yes]


def test_answers_stay_right_when_the_automaton_forgets():
    pick = random.Random(1)
    names = ["".join(pick.choices("ab", k=100)) for _ in range(100)]
    assert matched("*a" + "?" * 30, names) == [name for name in names if name[-31] == "a"]


@pytest.mark.parametrize(
    ("glob", "cause"),
    [
        ("a" * 5000, "longer than the limit"),
        ("{a,b}" * 101, "more than 100 wildcards"),
        ("!(" + "a|" * 101 + ")", "more than 100 wildcards"),
        ("[" * 300, "more than 100 wildcards"),
        ("{a," * 11 + "}" * 11, "nests groups"),
        ("!(!(!(a)))", "nests groups"),
        ("{1..100000..2}", "more than 100 values"),
        ("(?!test)*.ts", "regular expressions"),
        ("a\0", "NUL"),
    ],
    ids=lambda text: ascii(text[:12]),
)
def test_refusals_name_their_cause(glob, cause):
    with pytest.raises(LookoutError, match=cause):
        GlobSet(PROJECT, [glob])


@quick
@given(st.lists(st.sampled_from([*'a1*?+@!(){}[]|,.-^"\\\n', "..", "**", "a/a"]), max_size=9).map("".join))
def test_any_glob_matches_its_own_text(text):
    if "(?!" not in text and "/../" not in text:
        assert matched(f"x{text}x", [f"x{text}x"])
