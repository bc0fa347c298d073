"""The completion scripts, in the real shells."""

import shlex
import shutil

import pytest

from pi_lookout.cli.parser import COMMANDS

BASH = """
source ./script
read -ra COMP_WORDS <<<"$1"
[[ $1 == *' ' ]] && COMP_WORDS+=('')
COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) COMP_LINE=$1 COMP_POINT=${#1}
function=$(complete -p pi-lookout | sed 's/.*-F \\([^ ]*\\).*/\\1/')
$function 2>/dev/null
printf '%s\\n' "${COMPREPLY[@]}"
"""
# zsh completes only on a terminal.
ZSH = r"""
zmodload zsh/zpty
zpty shell $0 -fi
zpty -w shell 'fpath=($PWD $fpath); autoload -U compinit; compinit -Du; pi-lookout() { echo "ran"":$*"; exit; }'
zpty -w shell $'pi-lookout hoo\tunin\t'
zpty -r shell
"""


def installed(shell):
    return shutil.which(shell) or pytest.skip(f"{shell} is not installed")


def write_script(sandbox, shell):
    (sandbox.work / "script").write_text(sandbox.lookout("completions", shell).stdout)


def offers(sandbox, shell, line):
    script = [BASH, "bash", line] if shell == "bash" else [f"source ./script; complete -C {shlex.quote(line)}"]
    output = sandbox.run(installed(shell), "-c", *script).stdout
    return {row.partition("\t")[0].rstrip("/") for row in output.splitlines()}


@pytest.mark.parametrize("shell", ["bash", "fish"])
def test_commands_actions_options_and_paths_complete(sandbox, shell):
    write_script(sandbox, shell)
    (sandbox.work / "some-folder").mkdir()
    (sandbox.work / "some-file").touch()
    assert offers(sandbox, shell, "pi-lookout ") >= set(COMMANDS)
    assert offers(sandbox, shell, "pi-lookout hooks ") == {"install", "uninstall", "status"}
    assert offers(sandbox, shell, "pi-lookout status --j") == {"--json"}
    assert offers(sandbox, shell, "pi-lookout hooks install some") == {"some-folder"}
    assert "some-file" in offers(sandbox, shell, "pi-lookout animate some")


def test_zsh_completes_from_fpath(sandbox):
    write_script(sandbox, "zsh")
    (sandbox.work / "script").rename(sandbox.work / "_pi-lookout")
    assert "ran:hooks uninstall" in sandbox.run(installed("zsh"), "-fc", ZSH, installed("zsh"), timeout=60).stdout


def test_an_unknown_shell_is_wrong_usage(sandbox):
    result = sandbox.lookout("completions", "cmd", check=False)
    assert result.returncode == 2
    assert "bash" in result.stderr
