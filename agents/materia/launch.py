"""Starts or resumes a cast."""

import os
import shutil
from typing import NamedTuple

from msgspec.structs import replace

from ...state.base.errors import LookoutError
from ...state.base.files import read_user_file
from ...state.base.paths import is_within, settings_file
from ...state.settings import load_settings
from ..child.pi import Parent
from .audience import Audience
from .cast.artifacts import Artifacts, all_casts, find_cast
from .cast.cast import Cast
from .cast.ownership import first_ownership
from .cast.records import WHOLE_REQUEST, CastState, Task
from .cast.roles import check_models
from .cast.snapshots import Snapshots
from .cast.vcs import Checkpointer, open_checkpointer
from .cast.walk import walk
from .loadout.graph import commands_of, reachable
from .loadout.loading import BUNDLED, Resolved, parse_loadout
from .loadout.schema import END, AgentNode, Loadout
from .loadout.trust import approval_file, require_trust
from .presence import TreeLock, pulsing
from .report import grid
from .site import Site, find_site

_CONFIG = "config.resolved.json"


class Options(NamedTuple):
    parent: Parent
    audience: Audience
    # Whether the project's commands may run, if a flag or the running Pi says.
    trust: bool | None = None
    commit: bool = False
    max_tokens: int | None = None
    max_cost: float | None = None


def start_cast(resolved: Resolved, request: str, options: Options) -> Artifacts:
    site, loadout = resolved.site, _with_options(resolved.loadout, options)
    _require_enabled(site)
    with TreeLock(site.root) as lock:
        if resolved.origin == "project":
            require_trust(commands_of(loadout), resolved.file, site.folder, options.trust, options.audience)
        try:
            check_models(loadout, options.parent, site.cwd)
        except LookoutError as error:
            raise LookoutError(f"{resolved.file}: {error}") from error
        artifacts = Artifacts.create(resolved.artifact_dir)
        lock.name_holder(artifacts.id)
        checkpointer = _checkpointer(site, loadout)
        try:
            snapshots = Snapshots(site, artifacts.path("snapshots"))
            ownership = first_ownership(snapshots, checkpointer)
        except BaseException:
            shutil.rmtree(artifacts.folder)
            raise
        is_inside = is_within(artifacts.folder, site.root)
        cwd = os.path.relpath(site.cwd, artifacts.folder) if is_inside else site.cwd
        whole = Task(WHOLE_REQUEST, WHOLE_REQUEST, request)
        state = CastState(
            request, resolved.source, cwd, loadout.pipeline.entry, whole, ownership, resolved.loadout.budget
        )
        artifacts.log("cast_start", request=request, source=resolved.source)
        _run(Cast(loadout, site, artifacts, state, snapshots, checkpointer, options.parent, options.audience))
    return artifacts


def resume_cast(resolved: Resolved, id: str | None, options: Options) -> Artifacts:
    _require_enabled(resolved.site)
    with TreeLock(resolved.site.root) as lock:
        artifacts = find_cast(resolved.artifact_dir, id) if id else _latest_unfinished(resolved)
        lock.name_holder(artifacts.id)
        state = artifacts.load()
        site = _site_of(artifacts, state)
        if state.is_over:
            raise LookoutError(f"The cast {artifacts.id} has run to its end. There is nothing to resume.")
        if site.root != resolved.site.root:
            raise LookoutError(f"The cast {artifacts.id} belongs to {site.root}. Resume it from there.")
        file = os.path.join(artifacts.folder, _CONFIG)
        saved = _saved_loadout(file, site, state)
        loadout = _with_options(_with_edits(saved, resolved, state), options)
        if not approval_file(artifacts.folder, commands_of(loadout)).exists():
            require_trust(commands_of(loadout), file, site.folder, options.trust, options.audience)
        state.warned &= loadout.budget == saved.budget
        state.status, state.problem = "running", ""
        snapshots, checkpointer = Snapshots(site, artifacts.path("snapshots")), _checkpointer(site, loadout)
        cast = Cast(loadout, site, artifacts, state, snapshots, checkpointer, options.parent, options.audience)
        cast.catch_up()
        artifacts.log("cast_resume", node=state.node)
        _run(cast)
    return artifacts


def _run(cast: Cast) -> None:
    artifacts = cast.artifacts
    artifacts.write_json(_CONFIG, cast.loadout)
    cast.treasurer.ledger.save()
    artifacts.save(cast.state)
    approval = approval_file(artifacts.folder, commands_of(cast.loadout))
    if commands_of(cast.loadout):
        approval.touch(0o600)
    cast.audience.tell(f"Cast {artifacts.id}\n{grid(cast.loadout, cast.state.source, artifacts.folder)}")
    with pulsing(artifacts.folder):
        walk(cast)
    if cast.state.is_over:
        approval.unlink(missing_ok=True)
        shutil.rmtree(artifacts.path("snapshots"), ignore_errors=True)


def _require_enabled(site: Site) -> None:
    if not load_settings().for_folder(site.cwd).features["materia"]:
        raise LookoutError(f"materia is turned off for this folder in {settings_file()}.")


def _checkpointer(site: Site, loadout: Loadout) -> Checkpointer | None:
    roles = {node.role for node in reachable(loadout).values() if isinstance(node, AgentNode)}
    return open_checkpointer(site, prefer_git="gitMaintainer" in roles)


def _site_of(artifacts: Artifacts, state: CastState) -> Site:
    return find_site(os.path.join(artifacts.folder, state.cwd))


def _latest_unfinished(resolved: Resolved) -> Artifacts:
    for artifacts in reversed(all_casts(resolved.artifact_dir)):
        if artifacts.has_state:
            state = artifacts.load()
            if _site_of(artifacts, state).root != resolved.site.root:
                continue
            if not state.is_over:
                return artifacts
            raise LookoutError(f"The latest cast, {artifacts.id}, has run to its end. Name another to resume it.")
    raise LookoutError(f"There is no cast to resume in {resolved.artifact_dir}.")


def _saved_loadout(file: str, site: Site, state: CastState) -> Loadout:
    if (content := read_user_file(file)) is None:
        raise LookoutError(f"{file} is missing, so the cast cannot be resumed.")
    loadout, _ = parse_loadout(content, file, site)
    if not {state.node, state.first_task_node} <= {END, *reachable(loadout)}:
        raise LookoutError(f"{file} no longer has the node at which the cast stopped, {state.node}.")
    return loadout


def _with_edits(saved: Loadout, resolved: Resolved, state: CastState) -> Loadout:
    """A cast keeps its graph, but takes up a budget or role that the user has since mended in the loadout."""
    is_same_loadout = resolved.source == state.source or state.source == BUNDLED
    if not is_same_loadout and resolved.origin != "--materia-config":
        return saved
    budget = saved.budget if resolved.loadout.budget == state.loadout_budget else resolved.loadout.budget
    state.loadout_budget = resolved.loadout.budget
    return replace(saved, budget=budget, roles=saved.roles | resolved.loadout.roles)


def _with_options(loadout: Loadout, options: Options) -> Loadout:
    limits = {"max_tokens": options.max_tokens, "max_cost_usd": options.max_cost}
    budget = replace(loadout.budget, **{key: value for key, value in limits.items() if value is not None})
    return replace(loadout, budget=budget, auto_commit=loadout.auto_commit or options.commit)
