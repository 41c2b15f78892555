"""Memory that is registered with a model, so that tasks and devices use it in place."""

from __future__ import annotations

import contextlib
from typing import Protocol

from twite import _twite


class HasDescriptor(Protocol):
    def fileno(self) -> int: ...


Descriptor = int | HasDescriptor


def to_descriptor(source: Descriptor) -> int:
    descriptor = source if isinstance(source, int) else source.fileno()
    if not 0 <= descriptor < 2**31:
        raise ValueError(f"{descriptor} is not a file descriptor")
    return descriptor


class Buffer:
    """From `Model.register`. It stays registered until it is closed or no longer referred to."""

    def __init__(self, runner: _twite.Runner, handle: int, memory: object) -> None:
        self._runner = runner
        self._handle: int | None = handle
        self._memory = memory  # An array, or the pool of a slice.

    def slice(self, offset: int, size: int) -> Buffer:
        """Registers a part of this buffer, in bytes."""
        if offset < 0 or size < 0:
            raise ValueError(f"offset {offset} and size {size} must not be negative")
        handle = self._runner.register_slice(self._handle_for(self._runner), offset, size)
        return Buffer(self._runner, handle, self)

    def close(self) -> None:
        """Unregisters it. Raises ValueError while a task uses it, or while it has slices."""
        if self._handle is not None:
            self._runner.unregister(self._handle)
            self._handle = self._memory = None

    def __enter__(self) -> Buffer:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        with contextlib.suppress(ValueError, RuntimeError):  # As in a forked child.
            self.close()

    def _handle_for(self, runner: _twite.Runner) -> int:
        if self._handle is None:
            raise ValueError("the buffer is closed")
        if runner is not self._runner:
            raise ValueError("the buffer was registered with another model, or before a fork")
        return self._handle
