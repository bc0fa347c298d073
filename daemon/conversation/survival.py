"""Judges by its words whether someone's uncommitted text lives on in a later version. Layout does not count."""

import re
from collections import Counter
from typing import NamedTuple

from ...state.diffs import is_binary

# Formatters change spaces, quotes, brackets, commas and semicolons, so those are no words.
_WORD = re.compile(rb"[\w\x80-\xff]+|[<>=!&|+/%^~]")
# They also turn 1e+5 into 1e5.
_EXPONENT = re.compile(rb"e\+(?<=\de\+)")
_SETTING = re.compile(rb"(?:export )?[\"']?[\w.-]+[\"']?\s*[=:](?P<value>.*)")
_FEWEST_WORDS_OF_A_TEXT = 3
_MOST_LINES_SOUGHT = 200


class Work(NamedTuple):
    """`text` holds the work, which is what `authored` has and `base` has not."""

    text: bytes
    authored: bytes
    base: bytes


def _lines(data: bytes) -> Counter[bytes]:
    return Counter(line.strip() for line in data.splitlines())


def words(data: bytes) -> list[bytes]:
    return _WORD.findall(_EXPONENT.sub(b"e", data.lower()))


def written_lines(data: bytes) -> list[bytes]:
    """Every sign and indentation counts. Only what cannot be seen does not."""
    return [line.rstrip() for line in data.splitlines() if line.strip()]


def _words_of(lines: Counter[bytes]) -> set[bytes]:
    return set(words(b"\n".join(lines)))


def keeps_all_words(before: bytes, after: bytes) -> bool:
    if is_binary(before) or is_binary(after):
        return before == after
    if after.startswith(before):
        return True
    old, new = _lines(before), _lines(after)
    return _words_of(old - new) <= _words_of(new - old)


def is_mostly_kept(before: bytes, after: bytes) -> bool:
    old = Counter(words(before))
    return 2 * (old & Counter(words(after))).total() >= old.total()


def is_discarded(work: Work, after: bytes, is_substitution: bool = False) -> bool:
    """`is_substitution`: a program such as sed edited it, so a line that has only had words replaced still counts."""
    if is_binary(work.text) or is_binary(after):
        return work.text != after
    old, new, base = _lines(work.text), _lines(after), _lines(work.base)
    gone, added = old - new, new - old
    theirs = gone & (_lines(work.authored) - base)
    kept_words = _words_of(added)
    their_words = _words_of(theirs)
    if their_words <= kept_words:
        return False
    # A line that the work had replaced is back.
    if any(map(words, added & (base - old))):
        return True
    if is_substitution and added.total() >= gone.total():
        return len(their_words) >= _FEWEST_WORDS_OF_A_TEXT and their_words.isdisjoint(kept_words)
    return any(2 * sum(word in kept_words for word in found) < len(found) for found in map(words, theirs))


def keeps_a_line(work: Work, after: bytes) -> bool:
    theirs = _lines(work.authored) - _lines(work.base)
    return any(map(words, theirs & _lines(after)))


def without_later_commits(work: Work, text: bytes, later_base: bytes) -> bytes:
    """Leaves out the lines that commits have added since the work was done."""
    added = _lines(later_base).keys() - _lines(work.base).keys() - _lines(work.text).keys()
    return b"".join(line for line in text.splitlines(keepends=True) if line.strip() not in added)


def loses_a_value(before: bytes, after: bytes) -> bool:
    """In a file of settings, the values are the work. Its template has the same keys."""
    old, new = _lines(before), _lines(after)
    kept_words = _words_of(new - old)
    values = (words(setting["value"]) for line in old - new if (setting := _SETTING.fullmatch(line)))
    return any(value and kept_words.isdisjoint(value) for value in values)


def lives_in(work: Work, text: bytes, is_substitution: bool = False) -> bool:
    """Also for work that only changed signs or deleted lines, and so has no words of its own."""
    if written_lines(text) in ([], written_lines(work.base)):
        return written_lines(text) == written_lines(work.text)
    base = _lines(work.base)
    keeps_a_new_line = any(map(words, (_lines(work.text) - base) & (_lines(text) - base)))
    is_undone = not keeps_a_new_line and brings_back_lines(work, text)
    return not is_undone and not is_discarded(work, text, is_substitution)


def stands_in(work: Work, text: bytes) -> bool:
    """For a text that is not known to come from the work. The same words in other lines are chance there."""
    if not lives_in(work, text):
        return False
    theirs = _lines(work.text) & (_lines(work.authored) - _lines(work.base))
    if not (missing := theirs - _lines(text)):
        return True
    running_text = _spaced(text)
    # Each search may read all of the text.
    sample = list(missing)[:: len(missing) // _MOST_LINES_SOUGHT + 1]
    return all(_spaced(line) in running_text for line in sample if words(line))


def _spaced(data: bytes) -> bytes:
    return b" %b " % b" ".join(words(data))


def was_applied_to(work: Work, text: bytes) -> bool:
    """Each of its lines is there as it was written."""
    added = set(written_lines(work.text)).difference(written_lines(work.base))
    return added.issubset(written_lines(text)) and is_mostly_kept(work.text, text) and lives_in(work, text)


def is_edited_copy(work: Work, text: bytes, is_substitution: bool) -> bool:
    if is_binary(work.text) or is_binary(text):
        return False
    return is_mostly_kept(work.text, text) and lives_in(work, text, is_substitution)


def brings_back_lines(work: Work, after: bytes) -> bool:
    old = _lines(work.text)
    return any(map(words, (_lines(after) - old) & (_lines(work.base) - old)))
