"""What all the signatures of one loaded model have in common."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from twite import _twite
from twite.delegates import Delegate
from twite.loading import FileOptions, read_model


class Settings(NamedTuple):
    num_threads: int
    concurrency: int | None
    backend: str | None
    delegates: Sequence[Delegate]
    file_options: FileOptions

    def runs_at_once(self) -> int:
        return self.concurrency or max(1, len(os.sched_getaffinity(0)) // self.num_threads)


class Source:
    """A model's file and how to run it. A pickle holds the content, so it needs no shared disk."""

    def __init__(self, file: _twite.Model, path: str | None, settings: Settings) -> None:
        self.file = file
        self.path = path
        self.settings = settings
        self.signatures = file.signatures()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.file.content(), self.path, self.settings)

    def choose(self, signature: str | None) -> tuple[str | None, int]:
        """The key and the subgraph. With no key, the main subgraph and its key if it has one."""
        if signature is None:
            keys = [key for key, details in self.signatures.items() if details["subgraph"] == 0]
            return next(iter(keys), None), 0
        if signature not in self.signatures:
            known = list(self.signatures) or "none"
            raise ValueError(f"there is no signature {signature!r}; the model has {known}")
        return signature, self.signatures[signature]["subgraph"]


def _unpickle(content: bytes, path: str | None, settings: Settings) -> Source:
    try:
        file = read_model(None, content, settings.file_options)
    except (ValueError, OSError, NotImplementedError):
        if path is None or not os.path.exists(path):
            raise
        # Its weights are in another file, beside it.
        file = read_model(path, None, settings.file_options)
    return Source(file, path, settings)
