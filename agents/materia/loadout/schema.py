"""The shape of a loadout. `python -m pi_lookout.agents.materia.loadout.schema` prints loadout.schema.json."""

import json
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field

END = "end"
Duty = Literal["plan", "build", "evaluate", "checkpoint"]
Tools = Literal["none", "readOnly", "coding"]
Count = Annotated[int, Meta(ge=1)]
Text = Annotated[str, Meta(pattern=r"^(?=\s*\S)[^\x00]*$")]


class LoadoutPart(msgspec.Struct, rename="camel", kw_only=True):
    pass


class Budget(LoadoutPart):
    """Limits for a whole cast. null means no limit."""

    max_tokens: Annotated[int, Meta(ge=0)] | None = None
    max_cost_usd: Annotated[float, Meta(ge=0)] | None = None
    warn_at_percent: Annotated[float, Meta(ge=0)] = 75
    stop_at_limit: bool = True


class Edges(LoadoutPart, omit_defaults=True):
    """The node that follows each outcome of a check, or "end"."""

    passed: str | None = None
    failed: str | None = None


class Routed(LoadoutPart, tag_field="type", omit_defaults=True, kw_only=True):
    next: str | None = None
    edges: Edges | None = None
    max_attempts: Count | None = None

    def after(self, passed: bool) -> str | None:
        """The following node. None after a failure that no edge provides for."""
        edges = self.edges or Edges()
        return (edges.passed or self.next or END) if passed else edges.failed


class AgentNode(Routed, tag="agent", kw_only=True):
    """Runs a role in a child Pi."""

    role: str
    duty: Duty | None = None


class CommandNode(Routed, tag="command", kw_only=True):
    """Runs a shell command and routes on its exit status."""

    command: Text
    timeout_seconds: Annotated[float, Meta(gt=0, le=86_400)] = 600


Node = AgentNode | CommandNode


class Pipeline(LoadoutPart):
    """Its nodes are added to the bundled ones, and replace those of the same name."""

    entry: str = "planner"
    nodes: dict[str, Node] = {}


class Role(LoadoutPart, omit_defaults=True):
    """A new role needs tools and systemPrompt. A bundled role keeps the keys that are left out."""

    tools: Tools | None = None
    system_prompt: str | None = None
    provider: Text | None = None
    model: Text | None = None
    thinking: Literal["off", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None


class Loadout(LoadoutPart):
    """A materia loadout. It is merged over the bundled one."""

    max_builder_attempts: Count = 3
    auto_commit: bool = False
    confirm_plan: bool | None = None
    artifact_dir: Text = ".pi/pi-materia"
    isolate: bool | None = None
    parallel: Annotated[int, Meta(ge=1, le=32)] | None = None
    setup: Text | None = None
    copy: list[Text] = []
    budget: Budget = field(default_factory=Budget)
    pipeline: Pipeline = field(default_factory=Pipeline)
    roles: dict[str, Role] = {}

    @property
    def is_isolated(self) -> bool:
        return bool(self.isolate or self.parallel)


def json_schema() -> dict[str, Any]:
    definitions = msgspec.json.schema(Loadout)["$defs"]
    root = definitions.pop("Loadout")
    root["properties"]["$schema"] = {"type": "string"}
    # What a loadout leaves out comes from the bundled one, which has a cost limit.
    del definitions["Budget"]["properties"]["maxCostUsd"]["default"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **root, "$defs": definitions}


if __name__ == "__main__":
    print(json.dumps(json_schema(), indent=2))
