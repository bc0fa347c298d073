"""Undoes what web pages, chats and word processors do to a command."""

import re
import unicodedata

_FENCE = re.compile(r"```(?:[a-z]*\r?\n)?(?P<code>.*?)```|(`{1,2})(?P<span>[^`]*)\2", re.DOTALL)
_PROMPT = re.compile(r"^[ \t]*[$%>\u276f\u279c][ \t]+", re.MULTILINE)
# What stands in straight quotes was meant as it is, apart from an odd space between two words.
_SPACE_BETWEEN_WORDS = re.compile(r"(?<=[!#-&(-~])[\u00a0\u2002-\u200a\u202f]+(?=[!#-&(-~])")
_STRAIGHT_QUOTES = re.compile(r"""('[^']*'|"(?:\\.|[^"\\])*")""")
# An apostrophe within a word may be part of a file's name, and so may a long dash.
_CURLY_SINGLE = re.compile(r"(?<!\w)[\u2018\u2019\u201a]([^\u2018\u2019]*)[\u2018\u2019]")
_CURLY_DOUBLE = str.maketrans(dict.fromkeys("\u201c\u201d\u201e", '"'))
_HYPHENS = str.maketrans(dict.fromkeys("\u2010\u2011\u2012\u2212\ufe63\uff0d", "-"))
_LONG_DASH = r"(?<!\S)[\u2013\u2014\u2015]"
# Editors make a long dash of two hyphens, and at times of one: `-q` has one letter, `--quiet` more.
_LONG_OPTION = re.compile(rf"{_LONG_DASH}-?(?=[a-zA-Z][\w-]|\s|$)")
_OPTION = re.compile(r"(?<!\S)-[^\s=]*")


def as_typed(command: str) -> str:
    pieces = _STRAIGHT_QUOTES.split(_SPACE_BETWEEN_WORDS.sub(" ", command))
    pieces[::2] = map(_plain_characters, pieces[::2])
    command = "".join(pieces).strip()
    if fenced := _FENCE.fullmatch(command):
        command = fenced["code"] or fenced["span"] or ""
    return (_PROMPT.sub("", command) if _PROMPT.match(command.lstrip()) else command).strip()


def _plain_characters(text: str) -> str:
    if text.isascii():
        return text
    visible = "".join(_plain_space(char) for char in text if unicodedata.category(char) != "Cf")
    quoted = _CURLY_SINGLE.sub(r"'\1'", visible.translate(_CURLY_DOUBLE | _HYPHENS)).replace("\u2026", "...")
    dashed = re.sub(_LONG_DASH, "-", _LONG_OPTION.sub("--", quoted))
    return _OPTION.sub(lambda option: re.sub("[\u2013\u2014]", "-", option[0]), dashed)


def _plain_space(char: str) -> str:
    return " " if char.isspace() and not char.isascii() else char
