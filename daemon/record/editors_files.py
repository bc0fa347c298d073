"""The swap files, locks and backups that editors put beside a file."""

import os
import re

_NAMED_AFTER_A_FILE = re.compile(
    r"\.(.*)\.(?:sw[a-px]|kate-swp)|(.*)(?:~|\.bak|\.crswap|___jb_(?:tmp|old)___)|\.#(.*)|(?:#|\.~lock\.)(.*)#|~\$(.*)"
)
_OTHERS = re.compile(r"4913|\.goutputstream-\w+|\.DS_Store")


def is_editors_file(path: str) -> bool:
    name = os.path.basename(path)
    return bool(_NAMED_AFTER_A_FILE.fullmatch(name) or _OTHERS.fullmatch(name))


def originals_of(path: str) -> list[str]:
    """The files that an editor may have copied to this one. Vim adds no dot to a name that has one."""
    folder, name = os.path.split(path)
    found = None if may_be_persons_backup(name) else _NAMED_AFTER_A_FILE.fullmatch(name)
    original = found[found.lastindex] if found and found.lastindex else ""
    return [os.path.join(folder, prefix + original) for prefix in ("", ".")] if original else []


def may_be_persons_backup(path: str) -> bool:
    return path.endswith(".bak")
