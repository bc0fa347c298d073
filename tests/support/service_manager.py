"""A stand-in for systemctl or launchctl that records its orders, and readers of the real units."""

import shlex
import shutil

from .hooks import write_script
from .toolchain import MissingTool

_SCRIPT = """
cd {folder}
echo "$*" >>calls
case "$*" in
  *UnitPath*) cat unit-path ;;
  *is-enabled*) cat enabled ;;
  *is-active*) cat "$3" ;;
  "--user start"*) [ ! -e broken ] || {{ echo "Job failed." >&2; exit 1; }} ;;
  "print gui/"*/*) [ -e loaded ] ;;
  bootstrap*) [ ! -e loaded ] && : >loaded ;;
  bootout*) rm loaded ;;
esac
"""


class ServiceManager:
    def __init__(self, sandbox, program="systemctl"):
        self.folder = sandbox.root / "manager"
        self.folder.mkdir()
        self.units = sandbox.home / ".config/systemd/user"
        write_script(sandbox.bin / program, _SCRIPT.format(folder=shlex.quote(str(self.folder))))
        self.answer("unit-path", f"/etc/systemd/user {self.units}")
        self.answer("enabled", "enabled")
        self.answer("pi-lookout.socket", "active")
        self.answer("pi-lookout.service", "active")
        self.answer("calls", "")

    def answer(self, name, text):
        (self.folder / name).write_text(text)

    def take_orders(self):
        """The calls since the last time, without those that only ask."""
        calls = (self.folder / "calls").read_text().replace("--user ", "").splitlines()
        self.answer("calls", "")
        return [call for call in calls if not call.startswith(("show", "is-", "print"))]


def systemd_tool(name):
    if not (found := shutil.which(name)):
        raise MissingTool(f"Install systemd for {name}.")
    return found
