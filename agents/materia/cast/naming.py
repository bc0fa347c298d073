"""Whether a command or a builder names a file. One that changed only during a command is otherwise not the cast's."""

import os
import re

from ....state.base.paths import is_within
from ....state.rules.shell.effects import may_rewrite_arguments
from ....state.rules.shell.flow import invocations
from ....state.rules.shell.places import absolute, arguments_of, may_change_files, names, written_paths
from ..site import Site


def text_names(text: str, file: str, site: Site) -> bool:
    """By its whole path, from the top of the tree or from where the role works."""
    spellings = {file, os.path.relpath(file, site.root), os.path.relpath(file, site.cwd)}
    patterns = (rf"(?<![\w./-])(\./)?{re.escape(name)}(?![\w/-]|\.\w)" for name in spellings if name in text)
    return any(re.search(pattern, text) for pattern in patterns)


class CommandLine:
    def __init__(self, line: str, cwd: str, site: Site) -> None:
        self.line, self._site = line, site
        self.may_write = may_change_files(line)
        # `pytest a.py` only reads its argument, and the user may well be editing that very file.
        runs = [run for run in invocations(line) if run.readings and not run.delegates]
        writers = [run for run in runs if may_rewrite_arguments(run.readings[-1])]
        arguments = absolute([path for run in writers for path in arguments_of(run)], cwd)
        self._paths = [path for path in arguments if not is_within(cwd, path)] + written_paths(line, cwd)
        self._code = " ".join(word for run in writers for word in run.readings[-1] + run.script)

    def names(self, file: str) -> bool:
        return names(self._paths, file) or text_names(self._code, file, self._site)
