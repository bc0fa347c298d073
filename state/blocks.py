"""The blocks that notes come in."""

_OPENING, _CLOSING = "<pi-note>\n", "\n</pi-note>"


def blocks(notes: list[str]) -> str:
    return "\n".join([f"{_OPENING}{note}{_CLOSING}" for note in notes if note])


def notes_in(message: str) -> list[str]:
    return [part.partition(_CLOSING)[0] for part in message.split(_OPENING)[1:]]
