"""What this machine has, and the libraries that come with the package."""

from __future__ import annotations

import os
from typing import NamedTuple

from twite import _twite


class Device(NamedTuple):
    """Something that can run a model. `backend` is what `twite.load` takes to choose it."""

    backend: str
    kind: str
    name: str
    driver: str
    memory_bytes: int  # 0 if it is not known.
    shares_memory: bool  # Whether it works in the host's memory, with no copy.
    problem: str  # Why it cannot be used; empty if it can.


def devices() -> list[Device]:
    """Returns the CPU, then each back end's devices. One that has none says why in `problem`."""
    return [Device(*fields) for fields in _twite.devices()]


def c_library_path() -> str:
    """Returns the path of Twite's `libtensorflowlite_c.so`, for programs that load that."""
    return _library("libtensorflowlite_c.so")


def delegate_path() -> str:
    """Returns the path of the plugin that runs Twite inside LiteRT, for its `load_delegate`."""
    return _library("libtwite_delegate.so")


def _library(name: str) -> str:
    return os.path.join(os.path.dirname(_twite.__file__), name)
