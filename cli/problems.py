"""How a problem and its remedy are shown."""

from collections.abc import Iterable

from ..state.base.problems import Problem
from ..state.base.text import safe_text


def print_problems(problems: Iterable[Problem]) -> None:
    for problem in problems:
        print(f"  {safe_text(problem.text)}")
        print("    To mend: " + safe_text(problem.remedy).replace("\n", "\n      "))
