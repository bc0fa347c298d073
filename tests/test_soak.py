"""A tiny soak, so that the full one (scripts/soak) keeps working."""

import re
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="The soak looks at the daemon through /proc.")
def test_a_tiny_soak_passes():
    options = [
        "--operations=200",
        "--repos=3",
        "--clients=2",
        "--faults=2",
        "--seconds=120",
        "--timeline-operations=30",
    ]
    soak = subprocess.run(
        [sys.executable, Path(__file__).with_name("soak.py"), *options], capture_output=True, text=True
    )
    assert soak.returncode == 0, soak.stdout + soak.stderr
    figures = ("faults, SIGKILL", "answers, daemon", "answers, direct", "reminders", "state file reads")
    for figure in (*figures, "versions checked"):
        assert re.search(rf"^{figure} +[1-9]", soak.stdout, re.MULTILINE), soak.stdout
