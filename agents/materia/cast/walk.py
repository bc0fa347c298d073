"""Takes a cast through its graph."""

from ....state.base.errors import LookoutError
from ....state.base.text import capped_list
from ..loadout.schema import END
from .advance import advance
from .cast import Cast, Stop
from .records import Status
from .schedule import run_tasks


def walk(cast: Cast) -> None:
    """Runs to the end or to a stop. The cast's state says which."""
    state = cast.state
    try:
        while state.node != END:
            if state.is_in_tasks:
                run_tasks(cast)
            else:
                with cast.place_for(state.whole) as place:
                    advance(cast, state.whole, place)
        _conclude(cast, *_outcome(cast))
    except KeyboardInterrupt:
        _conclude(cast, *(_outcome(cast) if state.node == END else ("cancelled", f"Cancelled at {state.node}.")))
    except (LookoutError, OSError) as error:
        _conclude(cast, error.status if isinstance(error, Stop) else "failed", str(error))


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
