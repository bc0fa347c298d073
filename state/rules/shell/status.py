"""Whose exit status becomes that of a list of commands, by bash's rules."""

from .syntax import Command

# Pipelines that `&&` and `||` join.
Chain = list[list[Command]]
_REPORTERS = {"echo", "cat", "head", "tail", "grep", "sed", "wc", "rm"}
_MAX_STEPS_TO_EXIT = 10


def chains(commands: list[Command]) -> list[Chain]:
    found: list[Chain] = []
    before = ";"
    for command in commands:
        if before in ("|", "|&"):
            found[-1][-1].append(command)
        elif before in ("&&", "||"):
            found[-1].append([command])
        else:
            found.append([[command]])
        before = command.operator
    return found


def hands_on_status(all_chains: list[Chain], at: int) -> bool:
    """Whether a chain is the last, or `exit` is given its status, at once or from a variable."""
    return at + 1 == len(all_chains) or _exits_with(all_chains, at + 1, "$?")


def hands_on_first_status(all_chains: list[Chain], at: int) -> bool:
    """As in `pytest | tail; exit ${PIPESTATUS[0]}`."""
    return at + 1 < len(all_chains) and len(all_chains[at]) == 1 and _exits_with(all_chains, at + 1, "${PIPESTATUS[0]}")


def _exits_with(all_chains: list[Chain], at: int, status: str) -> bool:
    first = all_chains[at][0][0]
    if not _stands_alone(all_chains[at]):
        return False
    if first.words or len(first.assignments) != 1:
        return first.words == ["exit", status] or (first.words == ["exit"] and status == "$?")
    name, _, value = first.assignments[0].partition("=")
    if value != status:
        return False
    for chain in all_chains[at + 1 : at + 1 + _MAX_STEPS_TO_EXIT]:
        if _stands_alone(chain) and chain[0][0].words in (["exit", f"${name}"], ["exit", f"${{{name}}}"]):
            return True
        if not all(_only_reports(command) for pipeline in chain for command in pipeline):
            break
    return False


def _stands_alone(chain: Chain) -> bool:
    command = chain[0][0]
    return command.kind == "simple" and command.operator not in ("&", "&&", "||", "|", "|&")


def _only_reports(command: Command) -> bool:
    return command.kind == "simple" and bool(command.words) and command.words[0] in _REPORTERS


def proven_pipelines(chain: Chain, decides: bool, errexit: bool) -> range:
    """The places of the pipelines that must have succeeded if the list has. `decides`: its status is the list's."""
    end = len(chain)
    if end > 1 and chain[-2][-1].operator == "||" and _gives_up(chain[-1], decides or errexit):
        end -= 1
    elif not decides and not (errexit and end == 1):  # `set -e` lets `false && true` pass.
        return range(0)
    # In `a || b && c`, only c is sure to have run and succeeded.
    start = end
    while start > 0 and (start == 1 or chain[start - 2][-1].operator == "&&"):
        start -= 1
    return range(start, end)


def _gives_up(pipeline: list[Command], failing_is_enough: bool) -> bool:
    """Whether what follows `||` makes the list fail, as `exit 1` and `{ echo no; exit 1; }` do."""
    command = pipeline[0]
    if len(pipeline) > 1 or command.negated:
        return False
    if command.kind == "group" and command.body and all(map(_is_plain_step, command.body)):
        return _exits_with_failure(command.body[-1].words)
    if command.words in (["exit"], ["exit", "$?"]) or _exits_with_failure(command.words):
        return True
    return failing_is_enough and command.words == ["false"]


def _is_plain_step(command: Command) -> bool:
    leaves = bool(command.words) and may_leave_with_success(command.words)
    return command.kind == "simple" and command.operator in (";", "\n") and not leaves


def _exits_with_failure(words: list[str]) -> bool:
    if len(words) != 2 or words[0] != "exit":
        return False
    return words[1].isdecimal() and len(words[1]) < 4 and int(words[1]) % 256 != 0


def may_leave_with_success(words: list[str]) -> bool:
    """Whether the shell may exit 0 after this command, whatever follows it."""
    if words[0] == "trap":
        return any("exit" in word for word in words[1:2])
    if words[0] == "exec":
        return len(words) > 1
    return words[0] in ("exit", "return") and not _exits_with_failure(words)
