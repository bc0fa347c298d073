"""Follows a parsed line: which programs it starts, in which folder, and what its success would prove of each."""

from collections.abc import Callable
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from .programs import PACKAGE_MANAGERS, folders_given, hides_status, inner_script, program, readings
from .shell_state import ShellState, resolve
from .status import Chain, chains, hands_on_first_status, hands_on_status, may_leave_with_success, proven_pipelines
from .syntax import UNKNOWN, Command, is_assignment, parse

_MAX_DEPTH = 60
# Loops and functions multiply what a line holds. A word is one unit of effort.
_MAX_EFFORT = 20_000
_EFFORT_OF_A_COMMAND = 10
_MAX_LOOP_ROUNDS = 20
_MAX_NESTED_SCRIPTS = 8
_SHELLS_OWN = {"cd", "pushd", "popd", "set", "export", "exit", "return", "exec", "trap"}

# A number for a command's pipeline, after the same for each group or script around it.
Pipeline = tuple[int, ...]


class Invocation(msgspec.Struct):
    """Its paths are absolute, or from where the line starts."""

    readings: list[list[str]]
    """The command as written, then what is left as each wrapper is taken off. Empty for mere redirections."""
    folder: str | None
    pipeline: Pipeline
    proven: bool = False
    """Whether the line's success proves that it ran and exited 0."""
    moved: bool = False
    """Whether it is what chose `folder`."""
    delegates: bool = False
    """Whether all that it does stands in the invocations before it, as with `bash -c`."""
    inputs: list[str | None] = []
    outputs: list[str | None] = []
    script: list[str] = []


class Scripts(msgspec.Struct):
    """Command lines that run one after the other, as long as they succeed."""

    folder: str | None
    lines: list[str]


ScriptFinder = Callable[[list[str], str], Scripts | None]


class _Position(msgspec.Struct):
    pipeline: Pipeline = ()
    proven: bool = True
    certain: bool = True
    """Whether it has run if the line has succeeded."""
    tested: bool = False
    """Whether it stands where bash ignores `set -e`, as before `&&`."""
    decides: bool = True
    """False if only `set -e` would notice its failure. That misses some failures of a group, as of `{ a && b; }`."""


@lru_cache(maxsize=16)
def invocations(line: str) -> list[Invocation]:
    """In the order in which they end. Does not touch the disk."""
    return follow(line, None)


def follow(line: str, find_scripts: ScriptFinder | None) -> list[Invocation]:
    """`find_scripts` says what a package manager's words run in a folder."""
    walk = _Walk(find_scripts)
    walk.run_list(parse(line), ShellState(), _Position())
    return walk.found


class _Walk:
    def __init__(self, find_scripts: ScriptFinder | None) -> None:
        self.found: list[Invocation] = []
        self._find_scripts = find_scripts
        self._pipelines = 0
        self._effort = 0
        self._nested_scripts = 0

    def run_list(self, commands: list[Command], shell: ShellState, outer: _Position) -> None:
        all_chains = chains(commands)
        for at, chain in enumerate(all_chains):
            if self._gives_up(outer):
                return
            if chain[-1][-1].operator == "&":
                self._run_chain(chain, range(0), shell.subshell(), outer)
                continue
            if outer.decides and hands_on_first_status(all_chains, at):
                self._run_chain(chain, range(1), shell, outer, counted=0)
                continue
            decides = outer.decides and hands_on_status(all_chains, at)
            proven = proven_pipelines(chain, decides, shell.errexit and not outer.tested)
            self._run_chain(chain, proven, shell, outer, decides)

    def _gives_up(self, position: _Position) -> bool:
        """Past a limit, one unknown command stands for the rest."""
        if len(position.pipeline) <= _MAX_DEPTH and self._effort <= _MAX_EFFORT:
            return False
        self.found.append(Invocation([[UNKNOWN]], None, position.pipeline))
        return True

    def _run_chain(
        self,
        chain: Chain,
        proven_places: range,
        shell: ShellState,
        outer: _Position,
        decides: bool = True,
        counted: int = -1,
    ) -> None:
        """`counted` is the place of the command whose status stands for its pipeline's."""
        for at, commands in enumerate(chain):
            self._pipelines += 1
            negated = commands[0].negated
            proven = outer.proven and at in proven_places and not negated and not shell.may_have_left
            certain = proven or (outer.certain and at == 0)
            tested = outer.tested or negated or at < len(chain) - 1
            pipeline = (*outer.pipeline, self._pipelines)
            for command in commands:
                if self._gives_up(outer):
                    return
                counts = command is commands[counted] or (shell.pipefail and counted == -1)
                position = _Position(pipeline, proven and counts, certain, tested, decides or at < len(chain) - 1)
                self._run(command, shell.subshell() if len(commands) > 1 else shell, position)

    def _run(self, command: Command, shell: ShellState, position: _Position) -> None:
        self._effort += _EFFORT_OF_A_COMMAND + len(command.words) + len(command.assignments)
        if command.substitutions:
            self._run_substitutions(command, shell, position)
        invocation = Invocation([], shell.folder, position.pipeline, position.proven, script=command.script)
        if command.inputs or command.outputs:
            invocation.inputs = [resolve(shell.folder, word) for word in shell.expand(command.inputs)]
            invocation.outputs = [resolve(shell.folder, word) for word in shell.expand(command.outputs)]
        if command.kind != "simple":
            self._run_compound(command, shell, position)
        elif command.words:
            invocation.readings = readings(shell.expand(command.words))
            self._run_program(invocation, shell, position)
        else:
            _assign(shell, shell.expand(command.assignments))
        self.found.append(invocation)

    def _run_substitutions(self, command: Command, shell: ShellState, position: _Position) -> None:
        for commands in command.substitutions:
            # `out=$(pytest)` has the status of pytest.
            proven = position.proven and not (command.words or command.body) and commands is command.substitutions[-1]
            inner = shell.subshell()
            inner.errexit = False
            self.run_list(commands, inner, _Position(position.pipeline[:-1], proven, position.certain, position.tested))

    def _run_compound(self, command: Command, shell: ShellState, position: _Position) -> None:
        if command.kind == "function":
            shell.functions = shell.functions | {command.words[0]: command.body}
        elif command.kind == "group":
            self.run_list(command.body, shell, position)
        elif command.kind == "subshell":
            self.run_list(command.body, shell.subshell(), replace(position, decides=True))
        else:
            self._run_conditional(command, shell, _Position(position.pipeline, proven=False, certain=False))

    def _run_conditional(self, command: Command, shell: ShellState, position: _Position) -> None:
        """Every branch counts as taken, and a `for` loop goes round for each word."""
        for value in shell.expand(command.words[2 : 2 + _MAX_LOOP_ROUNDS]) or [UNKNOWN]:
            if command.words:
                shell.assign(command.words[0], value)
            self.run_list(command.body, shell, position)

    def _run_program(self, invocation: Invocation, shell: ShellState, position: _Position) -> None:
        outermost, words = invocation.readings[0], invocation.readings[-1]
        for folder in folders_given(invocation.readings):
            invocation.folder, invocation.moved = resolve(invocation.folder, folder), True
        if len(invocation.readings) > 1 and any(map(hides_status, invocation.readings[:-1])):
            invocation.proven = position.proven = False
        if outermost[0] in shell.functions:
            invocation.delegates = True
            self.run_list(shell.functions[outermost[0]], shell, position)
        elif self._nested_scripts < _MAX_NESTED_SCRIPTS:
            self._nested_scripts += 1
            self._run_scripts(invocation, shell, position)
            self._nested_scripts -= 1
        own = words if outermost[0] in ("builtin", "command", "time") else outermost
        if own[0] in _SHELLS_OWN:
            _run_builtin(own, invocation, shell, position.certain)

    def _run_scripts(self, invocation: Invocation, shell: ShellState, position: _Position) -> None:
        words = invocation.readings[-1]
        script = inner_script(words, invocation.script)
        if script is not None and words[0] == "eval":
            self.run_list(parse(script), shell, position)
        elif script is not None:
            inner = ShellState(invocation.folder)
            inner.set_options(words[1:], certain=True)
            self.run_list(parse(script), inner, _Position(position.pipeline, position.proven))
        elif scripts := self._package_scripts(invocation):
            for line in scripts.lines:
                self.run_list(parse(line), ShellState(scripts.folder), _Position(position.pipeline, position.proven))
        else:
            return
        invocation.delegates = True

    def _package_scripts(self, invocation: Invocation) -> Scripts | None:
        if self._find_scripts and invocation.folder is not None:
            for words in invocation.readings:
                if program(words[0]) in PACKAGE_MANAGERS and (found := self._find_scripts(words, invocation.folder)):
                    return found
        return None


def _run_builtin(words: list[str], invocation: Invocation, shell: ShellState, certain: bool) -> None:
    if words[0] in ("cd", "pushd", "popd"):
        shell.move(words)
        invocation.folder, invocation.moved = shell.folder, True
        invocation.readings = [words[:1]]  # Its argument is spent: it names nothing from the new folder.
    elif words[0] == "set":
        shell.set_options(words[1:], certain)
    elif words[0] == "export":
        _assign(shell, words[1:])
    elif may_leave_with_success(words):
        shell.may_have_left = True


def _assign(shell: ShellState, words: list[str]) -> None:
    for word in filter(is_assignment, words):
        name, _, value = word.partition("=")
        shell.assign(name, value)
