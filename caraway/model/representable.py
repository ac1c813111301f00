"""Values as binary formats can hold them."""

from typing import Any

import msgspec


def representable(value: Any) -> Any:
    """Arrow and MessagePack hold no lone surrogate, and no whole number beyond 64 bits."""
    if isinstance(value, dict):
        return {representable(name): representable(member) for name, member in value.items()}
    if isinstance(value, list):
        return [representable(member) for member in value]
    if isinstance(value, tuple):
        return tuple(map(representable, value))
    if isinstance(value, int) and abs(value) >= 2**63:
        return None
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def to_msgpack(value: object) -> bytes:
    try:
        return msgspec.msgpack.encode(value)
    except (UnicodeEncodeError, OverflowError):
        plain = msgspec.to_builtins(value, builtin_types=[bytes])
        return msgspec.msgpack.encode(representable(plain))
