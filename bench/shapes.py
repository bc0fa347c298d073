"""Turns in repositories of unusual shapes, beside pi-plate. Usage: shapes.py [SHAPE...] [KIND...]"""

import contextlib
import functools
import shutil
import sys

from harness import Changes, Repo, compare_turns, heading, make_repo, row, scratch_user

FILES = 20_000
ROUNDS = 9
KINDS = ["nothing", "edit", "same_size_edit", "save_by_rename", "create", "edit_untracked", "add", "commit", "switch"]
_at_exit = contextlib.ExitStack()


@functools.cache
def _shared():
    repo = make_repo(_at_exit.enter_context(scratch_user()), "repo", FILES)
    shutil.copytree(repo / ".git", repo.path.with_name("first.git"))
    return repo


def usual(sandbox, *config):
    """One working tree serves in turn, each time with a new git folder. Copying it would take several seconds."""
    shared = _shared()
    repo = Repo(sandbox, shared.path)
    repo.files = shared.files
    repo.sh("rm -rf .git; cp -a ../first.git .git; rm .git/index")
    for key, value in config:
        repo.git("config", key, value)
    repo.git("reset", "-q")
    Changes(repo).undo()
    return repo


def deep(sandbox):
    return make_repo(sandbox, "repo", FILES, lambda n: f"top{n // 200}/" + "level/" * (n % 200 // 5) + f"file{n}.py")


def one_folder(sandbox):
    return make_repo(sandbox, "repo", FILES, lambda number: f"all/file{number}.py")


def many_refs(sandbox):
    repo = usual(sandbox)
    repo.git("update-ref", "--stdin", input="".join(f"create refs/heads/u{n % 50}/b{n} HEAD\n" for n in range(20_000)))
    return repo


def long_divergence(sandbox):
    repo = usual(sandbox)
    start, stream = repo.git("rev-parse", "HEAD"), []
    for branch in ("main", "upstream"):
        stream.append(f"reset refs/heads/{branch}\nfrom {start}\n")
        for number in range(10_000):
            who = f"committer Test <test@example.invalid> {1_900_000_000 + number} +0000"
            stream.append(f"commit refs/heads/{branch}\n{who}\ndata {len(branch)}\n{branch}\n")
    repo.git("fast-import", "--quiet", input="".join(stream))
    repo.git("branch", "-u", "upstream")
    return repo


def submodules(sandbox):
    library, repo = make_repo(sandbox, "library", 1000), make_repo(sandbox, "repo", FILES // 2)
    for number in range(10):
        repo.git("submodule", "add", "-q", library, f"vendor/library{number}")
    repo.commit()
    return repo


def filters(sandbox):
    extra = {".gitattributes": "*.bin filter=large -text\n"} | {f"assets/{n}.bin": f"{n}" for n in range(100)}
    config = [("filter.large.clean", "cat"), ("filter.large.smudge", "cat")]
    return make_repo(sandbox, "repo", FILES, extra=extra, config=config)


def autocrlf(sandbox):
    repo = usual(sandbox, ("core.autocrlf", "true"), ("core.safecrlf", "false"))
    repo.sh("rm -r pkg*; git checkout -q .")
    Changes(repo).undo()
    return repo


def sparse(sandbox, option="--no-sparse-index"):
    repo = usual(sandbox)
    repo.git("sparse-checkout", "set", "--cone", option, "pkg0")
    repo.files = [path for path in repo.files if path.startswith("pkg0/")]
    return repo


def sparse_index(sandbox):
    return sparse(sandbox, "--sparse-index")


def many_files_feature(sandbox):
    return usual(sandbox, ("feature.manyFiles", "true"))


def split_index(sandbox):
    return usual(sandbox, ("core.splitIndex", "true"))


def mac_defaults(sandbox):
    return usual(sandbox, ("core.ignorecase", "true"), ("core.precomposeunicode", "true"))


# Those that rewrite the shared files come last.
SHAPES = [deep, one_folder, submodules, filters, many_refs, long_divergence, many_files_feature, split_index]
SHAPES += [mac_defaults, sparse, sparse_index, autocrlf]

if __name__ == "__main__":
    shapes = [shape for shape in SHAPES if shape.__name__ in sys.argv] or SHAPES
    kinds = [kind for kind in KINDS if kind in sys.argv] or KINDS
    heading("shape: ms (ratio)", *kinds)
    with _at_exit:
        for shape in shapes:
            with scratch_user() as sandbox:
                repo = shape(sandbox)
                results = compare_turns(sandbox, repo, Changes(repo), kinds, ROUNDS, warm_up=1)
                row(shape.__name__, *(f"{ours:.2f} ({plate / ours:.1f}x)" for _, ours, plate in results))
