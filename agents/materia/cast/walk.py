"""Takes a cast through its graph."""

from ....state.base.errors import LookoutError
from ....state.base.interrupts import uninterrupted
from ....state.base.text import capped_list
from ..isolation.applying import apply_result
from ..loadout.schema import END
from .advance import advance, ends_task
from .cast import Cast
from .records import Status
from .schedule import run_tasks
from .stop import Stop


def walk(cast: Cast, applies_now: bool = False) -> None:
    """Runs to the end or to a stop. The cast's state says which."""
    state = cast.state
    try:
        if state.is_isolated:
            cast.grove.open()
        if applies_now:
            _apply_now(cast)
        _take_steps(cast)
        _conclude(cast, *_outcome(cast))
    except KeyboardInterrupt:
        is_at_end = state.node == END and not state.is_isolated
        _conclude(cast, *(_outcome(cast) if is_at_end else ("cancelled", f"Cancelled at {state.node}.")))
    except (LookoutError, OSError) as error:
        _conclude(cast, error.status if isinstance(error, Stop) else "failed", str(error))
    finally:
        if cast.loadout.is_isolated:
            with uninterrupted():
                cast.grove.close()


def _take_steps(cast: Cast) -> None:
    state = cast.state
    while True:
        if state.is_in_tasks:
            run_tasks(cast)
        elif state.is_isolated and ends_task(cast, state.node):
            if state.node == END and _outcome(cast)[0] == "failed":
                state.is_isolated = state.whole.result != state.whole.base  # It waits for --apply.
                return
            apply_result(cast)
        elif state.node == END:
            return
        else:
            with cast.place_for(state.whole) as place:
                advance(cast, state.whole, place)


def _apply_now(cast: Cast) -> None:
    """With what has been merged so far. Only a whole result that went in cleanly goes on to its checkpoint."""
    state = cast.state
    is_whole = not state.is_in_tasks and ends_task(cast, state.node)
    with cast.exclusively():
        if not (apply_result(cast, despite_conflicts=True) and is_whole):
            state.is_in_tasks, state.whole.node = False, END
    if not is_whole:
        raise Stop("The rest of its work was dropped.", "cancelled")


def _outcome(cast: Cast) -> tuple[Status, str]:
    state = cast.state
    failed = [task for task in state.tasks if task.status == "failed"]
    if state.whole.rejection is not None:
        failed.append(state.whole)
    if not failed:
        return "completed", ""
    return "failed", f"The last check failed for {capped_list([task.id for task in failed])}. {failed[-1].rejection}"


def _conclude(cast: Cast, status: Status, problem: str) -> None:
    state = cast.state
    with cast.exclusively():
        state.status, state.problem = status, problem
        state.owes_checkpoint = bool(cast.checkpointer and state.work.files) and not state.checkpointed
        cast.save()
        cast.artifacts.log("cast_end", status=status, problem=problem, usage=cast.treasurer.ledger.total)
