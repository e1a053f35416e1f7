"""Dotted names, as the command line spells them, to and from the API's identifiers."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

# Marks the fields that are an identifier on the wire: `sales.orders`, or `sales.*` for the namespace.
Name = Annotated[str, "identifier"]

_PART = r'"(?:[^"]|"")+"|`(?:[^`]|``)+`|[^."`\s](?:[^."`]*[^."`\s])?'
_NEEDS_QUOTES = re.compile(r'[."`]|^\*$|^\s|\s$')
_WHOLE_NAMESPACE = ".*"


def split(name: str) -> tuple[str, ...]:
    """Splits at the dots. A part may be in double quotes or backticks, inside which a doubled quote is one.

    Spaces around a part are dropped, unless they are inside its quotes.
    """
    if not re.fullmatch(rf"\s*(?:{_PART})(?:\s*\.\s*(?:{_PART}))*\s*", name):
        raise ValueError(f'invalid name {name!r}: write it as orders, sales.orders or sales."odd.name"')
    parts = re.findall(_PART, name)
    return tuple(part[1:-1].replace(part[0] * 2, part[0]) if part[0] in '"`' else part for part in parts)


def join(parts: Sequence[str]) -> str:
    """The inverse of `split`."""
    return ".".join('"' + part.replace('"', '""') + '"' if _NEEDS_QUOTES.search(part) else part for part in parts)


def qualify(parts: tuple[str, ...], default_namespace: tuple[str, ...]) -> tuple[str, ...]:
    return default_namespace + parts if len(parts) == 1 else parts


def to_identifier(name: str, default_namespace: tuple[str, ...]) -> dict[str, Any]:
    name = name.strip()
    if name.endswith(_WHOLE_NAMESPACE):
        return {"namespace": split(name.removesuffix(_WHOLE_NAMESPACE))}
    *namespace, last = qualify(split(name), default_namespace)
    return {"namespace": namespace, "name": last}


def from_identifier(identifier: dict[str, Any]) -> str:
    namespace = identifier.get("namespace") or ()
    if name := identifier.get("name"):
        return join([*namespace, name])
    return join(namespace) + _WHOLE_NAMESPACE
