"""Whose exit status becomes that of a list of commands, by bash's rules."""

from .syntax import Command

# Pipelines that `&&` and `||` join.
Chain = list[list[Command]]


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
    """Whether a chain is the last, or is followed by `exit $?`."""
    if at + 1 == len(all_chains):
        return True
    following = all_chains[at + 1][0]
    return len(following) == 1 and following[0].operator != "&" and following[0].words in (["exit"], ["exit", "$?"])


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
