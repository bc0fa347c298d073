"""The parts of a glob that name a range: `[a-z]` and `{1..12}`."""

import re

from ...base.errors import LookoutError
from .nodes import Chars, Choice, Node, Nodes

_MAX_LISTED = 100
# Each pair of characters is a range.
_POSIX_CLASSES = {
    "alnum": "09AZaz",
    "alpha": "AZaz",
    "ascii": "\x00\x7f",
    "blank": "  \t\t",
    "cntrl": "\x00\x1f\x7f\x7f",
    "digit": "09",
    "graph": "!~",
    "lower": "az",
    "print": " ~",
    "punct": "!/:@[`{~",
    "space": "  \t\r",
    "upper": "AZ",
    "word": "09AZaz__",
    "xdigit": "09AFaf",
}
_POSIX_NAMES = "|".join(_POSIX_CLASSES)
BRACKET = rf"\[[!^]?+\]?+(?:\[:(?:{_POSIX_NAMES}):\]|\\.|[^\]])*+\]"
RANGE = r"\{(?:-?[0-9]{1,18}\.\.-?[0-9]{1,18}|[^\W\d]\.\.[^\W\d])(?:\.\.-?[0-9]{1,18})?\}"
_MEMBER = re.compile(rf"\[:({_POSIX_NAMES}):\]|\\?(.)(?:-\\?(.))?", re.DOTALL)
_DIGIT = Chars((("0", "9"),))


def bracket(text: str) -> Node:
    """A character class, or its own text: `[id]` is also the name of a folder in many web frameworks."""
    negated = text[1] in "!^"
    ranges: list[tuple[str, str]] = []
    for name, low, high in _MEMBER.findall(text[1 + negated : -1]):
        ends = _POSIX_CLASSES[name] if name else low + (high or low)
        ranges += zip(ends[::2], ends[1::2], strict=True)
    return Choice(((Chars(tuple(ranges), negated),), (text,)), worth_spelling_out=False)


def brace_range(text: str) -> Node:
    """Counts as bash does, with its zero padding and steps."""
    first, last, *steps = text[1:-1].split("..")
    step = max(abs(int(steps[0])), 1) if steps else 1
    numeric = first[-1].isdecimal()
    start, end = (int(first), int(last)) if numeric else (ord(first), ord(last))
    low, high = sorted((start, end))
    width = max(len(first), len(last)) if re.search(r"(?<![0-9])0[0-9]", f"{first} {last}") else 0
    if step == 1 and not numeric:
        return Chars(((chr(low), chr(high)),))
    if step == 1 and low >= 0:
        return Choice(tuple(_numbers(low, high, width)), worth_spelling_out=False)
    values = range(start, end + 1, step) if start <= end else range(start, end - 1, -step)
    if len(values) > _MAX_LISTED:
        raise LookoutError(f"{text} has more than {_MAX_LISTED} values, the limit with a step or a negative number")
    return Choice(tuple((str(value).zfill(width) if numeric else chr(value),) for value in values), False)


def _numbers(low: int, high: int, width: int) -> list[Nodes]:
    """Covers the numbers with blocks such as 1[2-9][0-9], so that the size of a range costs nothing."""
    blocks: list[Nodes] = []
    while low <= high:
        free_digits = 0
        while (low or width) and low % (size := 10 ** (free_digits + 1)) == 0 and low + size - 1 <= high:
            free_digits += 1
        size = 10**free_digits
        head = str(low // size).zfill(width - free_digits)
        count = min(10 - int(head[-1]), (high - low + 1) // size)
        if free_digits and free_digits == width:
            return [(_DIGIT,) * width]
        blocks.append((head[:-1], Chars(((head[-1], str(int(head[-1]) + count - 1)),)), *(_DIGIT,) * free_digits))
        low += count * size
    return blocks
