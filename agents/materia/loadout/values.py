"""Checks what a person wrote against the shape of a loadout, and says in plain words what is wrong."""

import json
import math
import re
from collections.abc import Iterable
from typing import Any

from msgspec import inspect as shapes

from ....state.base.keys import unknown_keys
from ..layout import shortened
from .graph import BadKey
from .schema import Loadout

_TAG = "type"


def is_comment(key: str) -> bool:
    return key.startswith(("$", "//", "#", "_")) or key in ("comment", "description")


def checked_values(written: Any) -> tuple[dict[str, Any], list[str]]:
    """The keys that materia uses, and the names of the others: pi-materia passed over those, so files may hold any."""
    reader = _ValueReader()
    return reader.read(written, shapes.type_info(Loadout), ""), reader.ignored


class _ValueReader:
    def __init__(self) -> None:
        self.ignored: list[str] = []

    def read(self, value: Any, shape: shapes.Type, key: str) -> Any:
        options = shape.types if isinstance(shape, shapes.UnionType) else (shape,)
        fitting = [option for option in options if _fits(value, option)]
        if not fitting:
            raise _wrong(key, value, [choice for option in options for choice in _choices(option)])
        match fitting[0]:
            case shapes.StructType():
                return self._section(value, _by_tag(value, fitting, key), key)
            case shapes.DictType(value_type=entry_shape):
                names = [name for name in value if isinstance(value[name], dict) or not is_comment(name)]
                return {name: self.read(value[name], entry_shape, _below(key, name)) for name in names}
            case shapes.ListType(item_type=item_shape):
                return [self.read(item, item_shape, f"{key}[{place}]") for place, item in enumerate(value)]
            case shapes.IntType():
                return int(value)
        return value

    def _section(self, value: dict[str, Any], shape: shapes.StructType, key: str) -> dict[str, Any]:
        fields = {field.encode_name: field for field in shape.fields}
        tag = {_TAG: shape.tag} if shape.tag else {}
        present = [name for name in value if name not in tag and not is_comment(name)]
        for unknown in unknown_keys(present, fields):
            place = _below(key, unknown.name)
            if unknown.meant:  # Passing over `maxToken` would lift a limit that was meant.
                raise BadKey(place, f'unknown key. Write "{unknown.meant}" if you mean that, or remove it.')
            self.ignored.append(place)
        for name, field in fields.items():
            if field.required and name not in value:
                raise BadKey(_below(key, name), "it is missing.")
        known = [name for name in present if name in fields]
        return tag | {name: self.read(value[name], fields[name].type, _below(key, name)) for name in known}


def _below(key: str, name: str) -> str:
    return f"{key}.{name}" if key else name


def _by_tag(value: dict[str, Any], options: list[Any], key: str) -> shapes.StructType:
    for option in options:
        if option.tag in (None, value.get(_TAG)):
            return option
    tags = [json.dumps(option.tag) for option in options]
    if _TAG not in value:
        raise BadKey(_below(key, _TAG), f"it is missing. Give {_either(tags)}.")
    raise _wrong(_below(key, _TAG), value[_TAG], tags)


def _fits(value: Any, shape: shapes.Type) -> bool:
    match shape:
        case shapes.NoneType():
            return value is None
        case shapes.BoolType():
            return isinstance(value, bool)
        case shapes.IntType():
            return _is_in_range(value, shape) and value == int(value)
        case shapes.FloatType():
            return _is_in_range(value, shape)
        case shapes.StrType(pattern=pattern):
            return isinstance(value, str) and re.search(pattern or "", value) is not None
        case shapes.LiteralType(values=values):
            return value in values
        case shapes.ListType():
            return isinstance(value, list)
    return isinstance(value, dict)


def _is_in_range(value: Any, shape: shapes.IntType | shapes.FloatType) -> bool:
    if not isinstance(value, float) or not math.isfinite(value):  # Every number is read as a float.
        return False
    is_too_small = (shape.ge is not None and value < shape.ge) or (shape.gt is not None and value <= shape.gt)
    return not is_too_small and (shape.le is None or value <= shape.le)


def _choices(shape: shapes.Type) -> list[str]:
    match shape:
        case shapes.NoneType():
            return ["null"]
        case shapes.BoolType():
            return ["true", "false"]
        case shapes.IntType():
            return [f"a whole number {_range(shape)}"]
        case shapes.FloatType():
            return [f"a number {_range(shape)}"]
        case shapes.StrType(pattern=pattern):
            return ["text in quotes that is not blank and has no NUL" if pattern else "text in quotes"]
        case shapes.LiteralType(values=values):
            return [json.dumps(value) for value in values]
        case shapes.ListType():
            return ["a list in [ ]"]
    return ["an object in { }"]


def _range(shape: shapes.IntType | shapes.FloatType) -> str:
    lowest = f"above {shape.gt:g}" if shape.gt is not None else f"from {shape.ge:g} up"
    return lowest if shape.le is None else f"{lowest} and at most {shape.le:g}"


def _either(choices: Iterable[str]) -> str:
    *others, last = dict.fromkeys(choices)
    return f"{', '.join(others)} or {last}" if others else last


def _wrong(key: str, value: Any, choices: list[str]) -> BadKey:
    if isinstance(value, list | dict):
        found = "a list" if isinstance(value, list) else "an object"
    elif isinstance(value, float) and math.isfinite(value):
        found = f"{value:.15g}"
    else:
        found = shortened(json.dumps(value, ensure_ascii=False), 40)
    return BadKey(key or "the top level", f"it is {found}, but must be {_either(choices)}.")
