"""Finds a folder's loadout, merges it over the bundled one and checks it."""

import json
import os
from collections import Counter
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from ....state.base.errors import LookoutError
from ....state.base.files import read_user_file
from ....state.base.json_file import syntax_cause
from ..site import Site, find_site
from .graph import BadKey, assign_duties_by_place, check_graph
from .later_format import refuse_later_format
from .schema import Loadout
from .values import checked_values, is_comment

_HERE = Path(__file__).parent
SCHEMA_FILE = _HERE / "loadout.schema.json"
PROJECT_FILE = ".pi/pi-materia.json"
BUNDLED = "the bundled default"
Origin = Literal["--materia-config", "MATERIA_CONFIG", "project", "bundled"]


class Resolved(NamedTuple):
    loadout: Loadout
    origin: Origin
    file: str
    site: Site
    # The keys that materia does not use.
    ignored: list[str]

    @property
    def source(self) -> str:
        return BUNDLED if self.origin == "bundled" else f"{self.file} ({self.origin})"

    @property
    def is_users_own(self) -> bool:
        """Named by the user, and so not something that came with the project."""
        return self.origin in ("--materia-config", "MATERIA_CONFIG")

    @property
    def artifact_dir(self) -> str:
        return os.path.realpath(os.path.join(self.site.folder, os.path.expanduser(self.loadout.artifact_dir)))


def load_loadout(folder: str, config: str | None = None) -> Resolved:
    """The loadout that a cast started in `folder` would use. Raises LookoutError with the file, key and cause."""
    site = find_site(folder)
    origin, file = _choose(site, config)
    content = b"{}" if origin == "bundled" else read_user_file(file)
    if content is None:
        raise LookoutError(f"{file}, named by {origin}, does not exist.")
    loadout, ignored = parse_loadout(content, file, site)
    return Resolved(loadout, origin, file, site, ignored)


def bundled_loadout(site: Site) -> Loadout:
    return msgspec.convert(_bundled(site), Loadout)


def _choose(site: Site, config: str | None) -> tuple[Origin, str]:
    if named := config or os.environ.get("MATERIA_CONFIG"):
        file = os.path.abspath(os.path.join(site.cwd, os.path.expanduser(named)))
        return "--materia-config" if config else "MATERIA_CONFIG", file
    file = os.path.join(site.folder, PROJECT_FILE)
    return ("project", file) if os.path.lexists(file) else ("bundled", str(_HERE / "default.json"))


def parse_loadout(content: bytes, file: str, site: Site) -> tuple[Loadout, list[str]]:
    """Also returns the keys that it passed over."""
    try:
        written = json.loads(content, object_pairs_hook=_without_repeats, parse_int=float)
        refuse_later_format(written)
        own, ignored = checked_values(written)
        loadout = msgspec.convert(_merge(_bundled(site), own), Loadout)
        _check_roles(loadout)
        _check_isolation(loadout)
        check_graph(loadout)
        assign_duties_by_place(loadout)
        if not loadout.is_isolated:
            ignored += [key for key in ("setup", "copy") if own.get(key)]
    except json.JSONDecodeError as error:
        raise LookoutError(f"{file}: line {error.lineno}, column {error.colno}: {syntax_cause(error)}.") from error
    except UnicodeDecodeError as error:
        raise LookoutError(f"{file}: byte {error.start} is not UTF-8. Save the file as UTF-8.") from error
    except RecursionError as error:
        raise LookoutError(f"{file}: the JSON is nested too deeply.") from error
    except (BadKey, ValueError) as error:
        raise LookoutError(f"{file}: {error}") from error
    return loadout, ignored


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, times in Counter(key for key, _ in pairs).items():
        if times > 1 and not is_comment(key):
            raise BadKey(key, "this key appears twice in one object. Remove one.")
    return dict(pairs)


def _bundled(site: Site) -> dict[str, Any]:
    bundled = json.loads((_HERE / "default.json").read_bytes())
    for name, role in bundled["roles"].items():
        role["systemPrompt"] = (_HERE / "prompts" / f"{name}.md").read_text(encoding="utf-8")
    if site.vcs == "jj":
        bundled["pipeline"]["nodes"]["maintainer"]["role"] = "jjMaintainer"
    return bundled


def _merge(bundled: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    pipeline = own.get("pipeline", {})
    roles = {name: bundled["roles"].get(name, {}) | role for name, role in own.get("roles", {}).items()}
    return {
        **bundled,
        **own,
        "budget": bundled["budget"] | own.get("budget", {}),
        "pipeline": {
            **bundled["pipeline"],
            **pipeline,
            "nodes": bundled["pipeline"]["nodes"] | pipeline.get("nodes", {}),
        },
        "roles": bundled["roles"] | roles,
    }


def _check_roles(loadout: Loadout) -> None:
    for name, role in loadout.roles.items():
        if role.tools is None:
            raise BadKey(f"roles.{name}.tools", 'it is missing. Give "none", "readOnly" or "coding".')
        if role.system_prompt is None:
            raise BadKey(f"roles.{name}.systemPrompt", "it is missing.")
        if role.provider and not role.model:
            raise BadKey(f"roles.{name}.provider", "a provider needs a model beside it.")


def _check_isolation(loadout: Loadout) -> None:
    if loadout.isolate is False and loadout.parallel:
        raise BadKey("isolate", "it is false, but parallel needs private trees. Remove one of them.")
    for place, pattern in enumerate(loadout.copy):
        parts = set(os.path.normpath(pattern).lower().split("/"))
        if pattern.startswith(("/", "~/")) or parts & {".", "..", ".git", ".jj"}:
            raise BadKey(f"copy[{place}]", "it must name files inside the project folder, and not in .git or .jj.")
