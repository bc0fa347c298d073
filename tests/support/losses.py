"""What the tests of lost and kept work share."""

import contextlib
import re

from pi_lookout.state.store.contents import is_kept
from pi_lookout.state.store.database import Store
from pi_lookout.state.store.records import content_id

from .sessions import starting

MINE = "timeout = compute(seconds, 'careful')\n"
EDIT = f'printf "{MINE}" >>a.py'


def alarms(notes):
    return starting(notes, "Uncommitted work")


def put_back(sandbox, note):
    sandbox.lookout(*re.search(r"restore --before \d+", note)[0].split())


def kept(text):
    with contextlib.closing(Store(1 << 30)) as store:
        return is_kept(store, content_id(text.encode()))
