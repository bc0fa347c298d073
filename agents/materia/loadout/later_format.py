"""Recognises the files of a later pi-materia. Passing over their keys would run a pipeline that nobody chose."""

from collections.abc import Iterator
from typing import Any

from .graph import BadKey

_TOP_KEYS = ("activeLoadout", "activeLoadoutId", "loadouts", "materia", "sockets", "loops")
_PIPELINE_KEYS = ("sockets", "loops")
_NODE_KEYS = ("materia", "utility", "foreach", "advance", "assign")


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _signs(written: dict[str, Any]) -> Iterator[tuple[str, str]]:
    pipeline = _object(written.get("pipeline"))
    yield from ((key, "this key") for key in _TOP_KEYS if key in written)
    yield from ((f"pipeline.{key}", "this key") for key in _PIPELINE_KEYS if key in pipeline)
    for name, value in _object(pipeline.get("nodes")).items():
        place, node = f"pipeline.nodes.{name}", _object(value)
        if node.get("type") == "utility":
            yield f"{place}.type", "a utility node"
        if isinstance(node.get("edges"), list):
            yield f"{place}.edges", "a list of edges"
        yield from ((f"{place}.{key}", "this key") for key in _NODE_KEYS if key in node)


def refuse_later_format(written: Any) -> None:
    for key, sign in _signs(_object(written)):
        raise BadKey(
            key,
            f"{sign} belongs to a later format of pi-materia, which pi-lookout does not run. Write the loadout in the "
            "format that `pi-lookout materia schema` prints, or name another with --materia-config.",
        )
