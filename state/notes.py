"""The text of the notes that are true of a workspace."""

import os
from functools import lru_cache

from .base.paths import is_within
from .base.text import capped_list, counted, safe_line
from .records import Summary, Unknown

_CHECKOUTS_LISTED = 50
_ANIMATE_LISTED = 20
_OPERATION_PHRASES = {
    "merge": ("A merge", "of {source}", "into {branch}"),
    "rebase": ("A rebase", "of branch {branch}", "onto {source}"),
    "cherry-pick": ("A cherry-pick", "of {source}", "on branch {branch}"),
    "revert": ("A revert", "of {source}", "on branch {branch}"),
    "am": ("A git am", "on branch {branch}"),
    "bisect": ("A bisect", "started from branch {branch}"),
}


def shown_path(path: str, cwd: str) -> str:
    """As the model would give it to a tool."""
    return path[len(cwd.rstrip("/")) + 1 :] if path != cwd and is_within(path, cwd) else path


def describe(repo: Summary) -> str:
    """pi-plate's line, word for word."""
    parts = [
        f"branch {safe_line(repo.branch)}" if repo.branch else "detached HEAD",
        f"at {repo.head[:8]}" if repo.head else "no commits yet",
        f"{repo.uncommitted} uncommitted changes" if repo.uncommitted else "clean",
    ]
    distances = [f"{count} {word}" for count, word in ((repo.ahead, "ahead"), (repo.behind, "behind")) if count]
    if repo.upstream and distances:
        parts.append(f"{', '.join(distances)} of {safe_line(repo.upstream)}")
    return ", ".join(parts)


def describe_trouble(repo: Summary) -> str:
    """What the summary's line does not show, or nothing."""
    sentences = []
    if repo.jj:
        sentences.append("jj manages this repository" + ("." if repo.branch else ", so a detached HEAD is normal."))
    if repo.upstream and repo.upstream_gone:
        sentences.append(f"The upstream branch {safe_line(repo.upstream)} is gone.")
    if repo.operation:
        known = {"branch": repo.operation_branch, "source": repo.operation_source}
        known = {name: safe_line(value) for name, value in known.items() if value}
        subject, *details = _OPERATION_PHRASES[repo.operation]
        details = [detail.format_map(known) for detail in details if any(f"{{{name}}}" in detail for name in known)]
        sentences.append(" ".join([subject, *details, "is in progress."]))
    if repo.conflicts:
        sentences.append(f"Conflicted files: {capped_list(repo.conflicts, repo.conflict_count)}")
    return " ".join(sentences)


def repository_note(repo: Summary, cwd: str) -> str:
    line = f"Git: {describe(repo)}" + ("" if repo.root == cwd else f". Repo root: {safe_line(repo.root)}")
    return f"{line}\n{describe_trouble(repo)}".removesuffix("\n")


@lru_cache(maxsize=1024)
def _checkout_lines(repo: Summary) -> tuple[str, str]:
    name, trouble = safe_line(os.path.basename(repo.root)), describe_trouble(repo)
    return f"{name}: {describe(repo)}", trouble and f"In {name}: {trouble}"


def checkouts_note(repos: list[Summary | Unknown], cwd: str) -> str | None:
    known = [repo for repo in repos if isinstance(repo, Summary)]
    if not known:
        return None
    listed = known
    if len(known) > _CHECKOUTS_LISTED:
        by_interest = sorted(known, key=lambda repo: not (repo.uncommitted or repo.operation or repo.ahead))
        listed = sorted(by_interest[:_CHECKOUTS_LISTED], key=lambda repo: repo.root)
    summaries, troubles = zip(*map(_checkout_lines, listed), strict=True)
    lines = [f"Git: {counted(len(known), 'repo')} in {safe_line(cwd)}:", *summaries]
    if len(listed) < len(known):
        lines.append(f"and {len(known) - len(listed)} more")
    lines += filter(None, troubles)
    if len(known) < len(repos):
        unknown = [os.path.basename(repo.root) for repo in repos if isinstance(repo, Unknown)]
        lines.append(f"Git could not answer for: {capped_list(unknown)}")
    return "\n".join(lines)


def jj_note(root: str) -> str:
    """For a Jujutsu repository with no .git."""
    return f"jj manages the repository at {safe_line(root)}. Git commands do not see its history."


def animate_note(files: list[str], cwd: str) -> str | None:
    if not files:
        return None
    names = capped_list([shown_path(file, cwd) for file in files[:_ANIMATE_LISTED]], len(files), _ANIMATE_LISTED)
    return f"Animate files, which are changed only through the file_talk tool: {names}"
