"""Starts or resumes a cast."""

import os
import time
from typing import NamedTuple

from msgspec.structs import replace

from ...state.base.errors import LookoutError
from ...state.base.files import read_user_file
from ...state.base.paths import is_within, pi_agent_dir, settings_file
from ...state.base.text import capped_list
from ...state.pi_trust import pi_trusts
from ...state.settings import load_settings
from ..child.pi import Parent
from .audience import Audience
from .cast.artifacts import Artifacts, all_casts, find_cast
from .cast.cast import Cast
from .cast.migration import take_over_released
from .cast.places import UsersTree
from .cast.reading import Activity, new_work
from .cast.records import WHOLE_REQUEST, CastState, Task, file_name
from .cast.reporter import Reporter, new_session
from .cast.roles import check_models
from .cast.vcs import Checkpointer, open_checkpointer
from .cast.walk import walk
from .isolation.checkouts import open_checkouts, remove_trees
from .isolation.copies import files_to_copy
from .loadout.graph import commands_of, duty_of, reachable
from .loadout.loading import BUNDLED, Resolved, bundled_loadout, parse_loadout
from .loadout.powers import Power, powers_of, powers_of_folder
from .loadout.schema import END, AgentNode, Loadout
from .loadout.trust import Grant, require_trust
from .presence import TreeLock
from .report import grid
from .site import Site

_CONFIG = "config.resolved.json"


class Options(NamedTuple):
    parent: Parent
    audience: Audience
    # Whether the project is trusted, if a flag or the running Pi says.
    trust: bool | None = None
    commit: bool = False
    max_tokens: int | None = None
    max_cost: float | None = None
    apply: bool = False


def start_cast(resolved: Resolved, request: str, options: Options) -> Artifacts:
    site, loadout = resolved.site, _with_options(resolved.loadout, options)
    _require_enabled(site)
    with TreeLock(site.root) as lock:
        if not resolved.is_users_own:
            powers = powers_of(loadout, _with_options(bundled_loadout(site), options))
            powers += powers_of_folder(resolved.artifact_dir, site)
            require_trust(powers, resolved.source, site.folder, options.trust, options.audience)
        try:
            check_models(loadout, options.parent, site.cwd)
        except LookoutError as error:
            raise LookoutError(f"{resolved.file}: {error}") from error
        if loadout.is_isolated:
            _check_isolation(loadout, site, options.audience)
        work = new_work(new_session(), site)
        reporter, checkpointer = Reporter(site, work.session, request), _checkpointer(site, loadout)
        reporter.require_record()
        work.read_up_to = time.time_ns()
        artifacts = Artifacts.create(resolved.artifact_dir)
        lock.name_holder(artifacts.id)
        is_inside = is_within(artifacts.folder, site.root)
        cwd = os.path.relpath(site.cwd, artifacts.folder) if is_inside else site.cwd
        whole = Task(WHOLE_REQUEST, WHOLE_REQUEST, request, node=loadout.pipeline.entry)
        state = CastState(
            request, resolved.source, cwd, whole, work, resolved.loadout.budget, is_isolated=loadout.is_isolated
        )
        artifacts.log("cast_start", request=request, source=resolved.source)
        home = UsersTree(site, state, reporter, checkpointer)
        _run(Cast(loadout, home, artifacts, _parent(loadout, site, options), options.audience))
    return artifacts


def resume_cast(resolved: Resolved, id: str | None, options: Options) -> Artifacts:
    _require_enabled(resolved.site)
    with TreeLock(resolved.site.root) as lock:
        artifacts = find_cast(resolved.artifact_dir, id) if id else _latest(resolved)
        lock.name_holder(artifacts.id)
        state, site = artifacts.load(), artifacts.site()
        if site.root != resolved.site.root:
            raise LookoutError(f"The cast {artifacts.id} belongs to {site.root}.", "Resume it from there.")
        saved = _saved_loadout(artifacts, site, state)
        if options.apply and not state.is_isolated:
            raise LookoutError(f"The cast {artifacts.id} has no result that waits to be applied.")
        if state.is_over:
            _require_owed_checkpoint(artifacts, state, options)
            _go_to_checkpoint(state, saved, site)
        loadout = _with_options(_with_edits(saved, resolved, state), options)
        Grant(artifacts.folder).migrate(site.root, commands_of(saved), powers_of(saved, bundled_loadout(site)))
        _require_trust_to_resume(resolved, artifacts, state, loadout, options)
        state.warned &= loadout.budget == saved.budget
        home = UsersTree(site, state, Reporter(site, state.work.session, state.request), _checkpointer(site, loadout))
        home.reporter.require_record()
        if state.released:
            take_over_released(state, artifacts, site)
        # What a kill kept the cast from reading.
        in_hand = next((task for task in state.tasks if task.status == "started"), state.whole)
        home.read(Activity(in_hand.folder, is_cut_off=True))
        state.status, state.problem, state.owes_checkpoint = "running", "", False
        cast = Cast(loadout, home, artifacts, _parent(loadout, site, options), options.audience)
        artifacts.log("cast_resume", node=state.node)
        _run(cast, options.apply)
    return artifacts


def _require_trust_to_resume(
    resolved: Resolved, artifacts: Artifacts, state: CastState, loadout: Loadout, options: Options
) -> None:
    grant, plain = Grant(artifacts.folder), _with_options(bundled_loadout(resolved.site), options)
    chosen = powers_of(resolved.loadout, plain) if resolved.is_users_own else []
    powers = [power for power in grant.beyond(powers_of(loadout, plain, state.node)) if power not in chosen]
    if not grant.exists:
        # Its tasks instruct a builder, and its files say what has been spent and may be links to anywhere.
        powers.insert(0, Power("the cast", state.request, "is not known to be yours, and goes on with"))
    source = f"the cast {artifacts.id}"
    require_trust(powers, source, resolved.site.folder, options.trust, options.audience)


def _run(cast: Cast, applies_now: bool = False) -> None:
    artifacts, state = cast.artifacts, cast.state
    grant = Grant(artifacts.folder)
    grant.record(powers_of(cast.loadout, bundled_loadout(cast.site), state.node))
    artifacts.write_json(_CONFIG, cast.loadout)
    cast.treasurer.ledger.save()
    artifacts.save(state)
    cast.audience.tell(f"Cast {artifacts.id}\n{grid(cast.loadout, state.source, artifacts.folder)}")
    remove_trees(cast.site)
    walk(cast, applies_now)
    if state.is_over and not state.owes_checkpoint:
        grant.remove()


def _check_isolation(loadout: Loadout, site: Site, audience: Audience) -> None:
    open_checkouts(site)
    if missing := [pattern for pattern in loadout.copy if not files_to_copy(pattern, site.folder)]:
        audience.warn(f"copy: nothing in {site.folder} matches {capped_list(missing)}.")


def _parent(loadout: Loadout, site: Site, options: Options) -> Parent:
    """Pi saves trust by folder, and knows nothing of a private tree's."""
    inherits_trust = loadout.is_isolated and options.parent.trusted is None and pi_trusts(site.folder, pi_agent_dir())
    return replace(options.parent, trusted=True) if inherits_trust else options.parent


def _require_enabled(site: Site) -> None:
    if not load_settings().for_folder(site.cwd).features["materia"]:
        raise LookoutError(f"materia is turned off for this folder in {settings_file()}.")


def _checkpointer(site: Site, loadout: Loadout) -> Checkpointer | None:
    roles = {node.role for node in reachable(loadout).values() if isinstance(node, AgentNode)}
    return open_checkpointer(site, prefer_git="gitMaintainer" in roles)


def _latest(resolved: Resolved) -> Artifacts:
    for artifacts in reversed(all_casts(resolved.artifact_dir)):
        if artifacts.has_state and artifacts.site().root == resolved.site.root:
            return artifacts
    raise LookoutError(f"There is no cast to resume in {resolved.artifact_dir}.")


def _require_owed_checkpoint(artifacts: Artifacts, state: CastState, options: Options) -> None:
    ended = f"The cast {artifacts.id} has run to its end"
    if not state.owes_checkpoint:
        rest = ", and holds no record of work that is still to be committed" if options.commit else ""
        raise LookoutError(f"{ended}{rest}.", "Name another to resume it.")
    if not options.commit:
        raise LookoutError(f"{ended}, with work left to commit.", "Add --commit to make a checkpoint.")


def _go_to_checkpoint(state: CastState, loadout: Loadout, site: Site) -> None:
    """A pipeline that has no such node is given one."""
    nodes = loadout.pipeline.nodes
    own = [name for name, node in reachable(loadout).items() if duty_of(name, node) == "checkpoint"]
    state.whole.node = own[0] if own else file_name("checkpoint", nodes)
    if not own:
        nodes[state.node] = AgentNode(role="jjMaintainer" if site.vcs == "jj" else "gitMaintainer")
    state.remarks.clear()  # They say why there is no checkpoint.


def _saved_loadout(artifacts: Artifacts, site: Site, state: CastState) -> Loadout:
    file = os.path.join(artifacts.folder, _CONFIG)
    if (content := read_user_file(file)) is None:
        raise LookoutError(f"{file} is missing, so the cast cannot be resumed.")
    loadout, _ = parse_loadout(content, file, site)
    checkpoints = [name for name, node in loadout.pipeline.nodes.items() if duty_of(name, node) == "checkpoint"]
    in_use = {state.node, state.first_task_node, *(task.node for task in state.tasks if task.node)}
    if not in_use <= {END, *reachable(loadout), *checkpoints}:
        raise LookoutError(f"{file} no longer has the node at which the cast stopped, {state.node}.")
    return loadout


def _with_edits(saved: Loadout, resolved: Resolved, state: CastState) -> Loadout:
    """A cast keeps its graph, but takes up a budget, role or set-up that the user has since mended in the loadout."""
    is_same_loadout = resolved.source == state.source or state.source == BUNDLED
    if not is_same_loadout and resolved.origin != "--materia-config":
        return saved
    budget = saved.budget if resolved.loadout.budget == state.loadout_budget else resolved.loadout.budget
    state.loadout_budget = resolved.loadout.budget
    now = resolved.loadout
    if saved.is_isolated and now.is_isolated:
        saved = replace(saved, isolate=True, parallel=now.parallel, setup=now.setup, copy=now.copy)
    return replace(saved, budget=budget, roles=saved.roles | now.roles)


def _with_options(loadout: Loadout, options: Options) -> Loadout:
    limits = {"max_tokens": options.max_tokens, "max_cost_usd": options.max_cost}
    budget = replace(loadout.budget, **{key: value for key, value in limits.items() if value is not None})
    return replace(loadout, budget=budget, auto_commit=loadout.auto_commit or options.commit)
