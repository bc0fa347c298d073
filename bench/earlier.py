"""Installs an earlier commit for a scratch user, with this environment's libraries."""

import os

import msgspec
from harness import toolchain


def install_commit(sandbox, commit):
    environment = sandbox.root / "earlier"
    sandbox.run("python", "-m", "venv", "--without-pip", environment)
    (site,) = environment.glob("lib/*/site-packages")
    (site / "libraries.pth").write_text(os.path.dirname(os.path.dirname(msgspec.__file__)))
    (site / "pi_lookout").mkdir()
    archive = f"git -C '{toolchain.PROJECT}' archive {commit} agents cli daemon hooks state systemd | tar -x"
    sandbox.run("sh", "-ec", archive, cwd=site / "pi_lookout")
    (sandbox.bin / "pi-lookout").write_text(f'#!/bin/sh\nexec {environment}/bin/python -P -m pi_lookout.cli "$@"\n')
    (sandbox.bin / "pi-lookout").chmod(0o755)
