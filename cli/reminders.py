"""`pi-lookout reminders`."""

import argparse
import os
import sys
from collections.abc import Iterable, Iterator
from typing import TextIO

from ..state.base.paths import pi_agent_dir
from ..state.base.text import counted, safe_line, safe_text
from ..state.pi_trust import pi_trusts
from ..state.rules.location import enclosing_folders
from ..state.rules.rules_file import Rule, RuleSet, RulesLocation, load_rules, locate_rules
from ..state.settings import load_settings
from .actions import add_actions


def configure(parser: argparse.ArgumentParser) -> None:
    actions = add_actions(
        parser,
        ("list", _list, "show the rules of the current folder"),
        ("check", _check, "look for mistakes in the rules; exits 1 on any problem"),
        ("match", _match, "show the rules that a change to each path would fire"),
    )
    actions["match"].add_argument("paths", nargs="+", metavar="PATH", help="a file, which need not exist")


def _load(report: TextIO) -> tuple[str, RuleSet]:
    """The rules file and its rules. Says on `report` whatever keeps a rule from firing."""
    cwd, agent_dir = os.getcwd(), pi_agent_dir()
    location = locate_rules(cwd, agent_dir, pi_trusts(cwd, agent_dir))
    rules = load_rules(location)
    rules.problems[:0] = location.problems
    _print_lines(rules.problems, report)
    _print_lines(_notes(cwd, agent_dir, location), report)
    return location.file, rules


def _notes(cwd: str, agent_dir: str, location: RulesLocation) -> Iterator[str]:
    for folder in enclosing_folders(cwd):
        other = locate_rules(folder, agent_dir, trusted=True)
        if other.required_by == os.path.join(folder, ".pi", "settings.json") and other.file != location.file:
            why = "until Pi trusts this project (/trust)" if folder == cwd else f"unless Pi starts in {folder}"
            yield f"Note: {other.required_by} names the rules file {other.file}, which is ignored {why}."
    if not load_settings().for_folder(cwd).features["reminders"]:
        yield "Note: reminders are turned off for this folder in pi-lookout's settings."


def _print_lines(lines: Iterable[str], stream: TextIO) -> None:
    for line in lines:
        print(safe_line(line), file=stream)


def _summary(file: str, rules: RuleSet) -> str:
    if not rules.unreadable and not os.path.exists(file):
        return f"No rules: {safe_line(file)} does not exist."
    problems = f", {counted(len(rules.problems), 'problem')}" if rules.problems else ""
    return f"{safe_line(file)}: {counted(len(rules.rules), 'rule')}{problems}"


def _print_rules(rules: Iterable[Rule]) -> None:
    for rule in rules:
        options = ["on: any"] * (rule.on == "any") + ([f"until: {' or '.join(rule.until)}"] if rule.until else [])
        print("  " + safe_line(rule.glob + (f"  ({', '.join(options)})" if options else "")))
        print("    " + safe_text(rule.reminder).replace("\n", "\n    "))


def _list(_: argparse.Namespace) -> int:
    file, rules = _load(sys.stderr)
    print(_summary(file, rules))
    _print_rules(rules.rules)
    return int(rules.unreadable)


def _check(_: argparse.Namespace) -> int:
    file, rules = _load(sys.stdout)
    _print_lines(rules.hints, sys.stdout)
    print(_summary(file, rules))
    return int(bool(rules.problems))


def _match(options: argparse.Namespace) -> int:
    file, rules = _load(sys.stderr)
    if rules.unreadable:
        return 1
    if not rules.rules:
        print(_summary(file, rules), file=sys.stderr)
    for path in options.paths:
        matched = rules.matching(os.path.realpath(path))
        print(f"{safe_line(path)}: {counted(len(matched), 'rule') if matched else 'no rule matches'}")
        _print_rules(matched)
    return 0
