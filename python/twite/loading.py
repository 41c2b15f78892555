"""The arguments that `twite.load` and `Interpreter` share."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

from twite import _twite
from twite.delegates import Delegate, to_native

FilePath = str | os.PathLike[str]
Content = bytes | bytearray | memoryview

_MOST_THREADS = 1 << 16


class Limits(NamedTuple):
    """How much a model may ask for. None keeps the default, which admits any real model."""

    file_bytes: int | None = None
    memory_bytes: int | None = None
    folding_bytes: int | None = None
    tensors: int | None = None
    operators: int | None = None
    nesting: int | None = None
    rank: int | None = None


class CacheStatistics(NamedTuple):
    """An entry is one layer's packed weights, a constant on a device, or a fact about weights."""

    hits: int
    misses: int
    entries: int
    bytes: int


class Context:
    """Models that are loaded with one context keep equal weights once.

    All contexts of a process that have the same name are the same one.
    """

    def __init__(self, name: str | None = None) -> None:
        self.name = name
        self._native = _twite.Context.named(name) if name else _twite.Context()

    @property
    def statistics(self) -> CacheStatistics:
        return CacheStatistics(*self._native.statistics())

    def __repr__(self) -> str:
        return f"twite.Context({self.name!r})"

    def __reduce__(self) -> tuple[type[Context], tuple[str | None]]:
        return type(self), (self.name,)


def require_count(name: str, value: object, least: int, most: int = _MOST_THREADS) -> None:
    if not isinstance(value, int) or not least <= value <= most:
        raise ValueError(f"{name} must be an int from {least} to {most}, got {value!r}")


class FileOptions(NamedTuple):
    kernel_libraries: Sequence[FilePath] = ()
    limits: Limits | None = None
    context: Context | str | None = None
    populate_cache: bool = True
    packed_model: str | None = None


def read_model(path: FilePath | None, content: Content | None, how: FileOptions) -> _twite.Model:
    """Reads `path`, or else `content`."""
    context = Context(how.context) if isinstance(how.context, str) else how.context
    if not isinstance(context, Context | None):
        raise ValueError(f"context must be a twite.Context or a name, got {context!r}")
    options = _twite.ModelOptions(
        _encode_paths(how.kernel_libraries),
        _given_limits(how.limits),
        context._native if context else None,
        bool(how.populate_cache),
        how.packed_model or "",
    )
    if path is not None:
        return _twite.Model.load(_encode_paths([path])[0], options)
    assert content is not None
    # The model is read in place, so anything that could change is copied.
    frozen = content if isinstance(content, bytes) else bytes(memoryview(content))
    return _twite.Model.from_bytes(frozen, options)


def read_either(model: FilePath | Content, how: FileOptions) -> _twite.Model:
    if isinstance(model, Content):
        return read_model(None, model, how)
    os.stat(model)  # For the exact kind of OSError.
    return read_model(model, None, how)


def instance_options(
    num_threads: int, backend: str | None, delegates: Sequence[Delegate]
) -> _twite.InstanceOptions:
    require_count("num_threads", num_threads, 1)
    if not isinstance(backend, str | None):
        raise ValueError(f'backend must be a name such as "opencl:0", got {backend!r}')
    return _twite.InstanceOptions(num_threads, backend or "", list(map(to_native, delegates)))


def _encode_paths(paths: Sequence[FilePath]) -> list[bytes]:
    if isinstance(paths, str | os.PathLike):
        raise ValueError("kernel_libraries must be a list of paths, not one path")
    encoded = [os.fsencode(path) for path in paths]
    if any(b"\0" in path for path in encoded):
        raise ValueError("a path cannot hold a zero byte; give a model's content as bytes")
    return encoded


def _given_limits(limits: Limits | None) -> dict[str, int]:
    if not isinstance(limits, Limits | None):
        raise ValueError(f"limits must be a twite.Limits, got {limits!r}")
    given = {k: v for k, v in (limits or Limits())._asdict().items() if v is not None}
    for name, value in given.items():
        require_count(f"limits.{name}", value, 0, 2**64 - 1)
    return given
