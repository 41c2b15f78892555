"""Vendors' delegate plugins, loaded as LiteRT loads them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from twite import _twite


class Delegate:
    """A delegate from a plugin, such as "libedgetpu.so.1". Models that use it keep it alive.

    Raises OSError if the library will not open, and ValueError if it creates no delegate.
    """

    def __init__(
        self, library: str | os.PathLike[str], options: Mapping[str, object] | None = None
    ) -> None:
        self._path = os.fspath(library)
        self._options = {str(key): str(value) for key, value in (options or {}).items()}
        self._native = _twite.Delegate.load(os.fsencode(library), list(self._options.items()))

    def __repr__(self) -> str:
        return f"twite.Delegate({self._path!r}, {self._options!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._path, self._options)

    # Programs that were written for LiteRT use these two.

    @property
    def _library(self) -> Any:
        import ctypes

        return ctypes.PyDLL(self._path)

    def _get_native_delegate_pointer(self) -> int:
        return self._native.address()


def load_delegate(
    library: str | os.PathLike[str], options: Mapping[str, object] | None = None
) -> Delegate:
    """Returns `Delegate(library, options)`."""
    return Delegate(library, options)


def to_native(delegate: object) -> _twite.Delegate:
    """Also takes LiteRT's own delegate objects, and others that have their one method."""
    if isinstance(delegate, Delegate):
        return delegate._native
    get_pointer = getattr(delegate, "_get_native_delegate_pointer", None)
    address = get_pointer() if get_pointer else None
    if not address:
        raise ValueError(f"{delegate!r} is not a delegate; make one with load_delegate()")
    return _twite.Delegate.borrow(address, delegate)
