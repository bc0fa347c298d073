"""TOML files that people write, with failures that name the line and the likely cause."""

import re
import tomllib
from typing import Any

from .errors import LookoutError
from .files import read_user_file

# What a line that does not parse may hold, and what to do about it.
_ADVICE = (
    (r"[\u2018\u2019\u201c\u201d\u201e]", 'Use straight quotes (").'),
    (r"[^\S \t\r]|[\u200b\ufeff]", "It holds a no-break or invisible space: type the line again."),
    (r"^\s*`", "Remove the backticks."),
    (r"\r", "Save the file with LF or CRLF line ends."),
    (r"^\s*(?://|;)", "A comment starts with #."),
    (r"(?i)=\s*(?:true|false|yes|no|on|off)\s*$(?<!true)(?<!false)|=\s*(?-i:T|F)\w+\s*$", "Write true or false."),
    (r"=\s*\d+[, ]\d", "Write the number without separators."),
    (r"=\s*\d[\d.]*\s*[a-zA-Z]", "Write the number without a unit."),
    (r"^\s*[\w.]+\s*:", "Write key = value."),
    (r"^\s*\[\s*projects\.[~/]|=\s*\[?\s*(?!true|false)[a-zA-Z*~/.]", 'Put text in quotes (").'),
)


def read_toml_file(path: str) -> dict[str, Any]:
    """A missing file is an empty one."""
    try:
        text = (read_user_file(path) or b"").decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise LookoutError(f"{path}: byte {error.start} is not UTF-8.", "Save the file as UTF-8.") from error
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise LookoutError(f"{path}: not valid TOML: {error}.", _advice(text, error)) from error
    except (ValueError, RecursionError) as error:
        raise LookoutError(f"{path}: a value is too long or nested too deeply.") from error


def _advice(text: str, error: tomllib.TOMLDecodeError) -> str:
    # Before Python 3.14, only the message has the line.
    place = re.search(r"\(at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1 if place else -1][:300].removesuffix("\r")
    return next((advice for mistake, advice in _ADVICE if re.search(mistake, line)), "")
