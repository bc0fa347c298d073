"""Keys of a loadout that materia does not use. pi-materia passed over them, so its users' files may hold any."""

from collections.abc import Iterator
from typing import Any

from .graph import BadKey
from .schema import AgentNode, Budget, CommandNode, Edges, Loadout, Pipeline, Role, Section


def is_comment(key: str) -> bool:
    return key.startswith(("$", "//", "#", "_")) or key in ("comment", "description")


def _part(value: Any, key: str) -> dict[str, Any]:
    part = value.get(key) if isinstance(value, dict) else None
    return part if isinstance(part, dict) else {}


def drop_comments(own: Any) -> None:
    """Among nodes and roles, where any other key is a name."""
    for entries in (_part(_part(own, "pipeline"), "nodes"), _part(own, "roles")):
        for name in [name for name in entries if is_comment(name)]:
            if not isinstance(entries[name], dict):
                del entries[name]


def _sections(own: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any], type[Section]]]:
    yield "", own, Loadout
    yield "budget.", _part(own, "budget"), Budget
    yield "pipeline.", _part(own, "pipeline"), Pipeline
    for name, node in _part(_part(own, "pipeline"), "nodes").items():
        yield f"pipeline.nodes.{name}.", node, CommandNode if node["type"] == "command" else AgentNode
        yield f"pipeline.nodes.{name}.edges.", _part(node, "edges"), Edges
    for name, role in _part(own, "roles").items():
        yield f"roles.{name}.", role, Role


def unknown_keys(own: dict[str, Any]) -> list[str]:
    """Apart from comments. A misspelling is refused: passing over `maxToken` would lift a limit that was meant."""
    found = []
    for place, section, kind in _sections(own):
        known = {"type", *kind.__struct_encode_fields__}
        for key in section:
            if key not in known and not is_comment(key):
                _refuse_misspelling(place, key, known - section.keys() - {"type"})
                found.append(place + key)
    return found


def _refuse_misspelling(place: str, key: str, absent: set[str]) -> None:
    from difflib import get_close_matches

    names = {name.lower(): name for name in absent}
    if close := get_close_matches(key.lower(), names, 1, 0.8):
        raise BadKey(place + key, f'unknown key. Write "{names[close[0]]}" if you mean that, or remove it.')
