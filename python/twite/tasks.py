"""Submits one signature's tasks."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twite import _twite, futures
from twite.arguments import count_rows, merge_rows, to_array, view_as_array
from twite.buffers import Buffer, Descriptor, to_descriptor
from twite.futures import Future
from twite.tensors import Outputs, TensorSpec


class TaskQueue:
    """Serves the process that made it."""

    def __init__(
        self, runner: _twite.Runner, inputs: Sequence[TensorSpec], outputs: Sequence[TensorSpec]
    ) -> None:
        self.runner = runner
        self.process = os.getpid()
        self._inputs = inputs
        self._outputs = outputs

    def register(self, memory: Any, kind: str | None) -> Buffer:
        if isinstance(memory, int) or hasattr(memory, "fileno"):
            handle = self.runner.register_descriptor(kind or "memfd", to_descriptor(memory))
            return Buffer(self.runner, handle, None)
        if kind not in (None, "host_memory"):
            raise ValueError(f"a {kind} buffer must be given as a file descriptor")
        array = _writable("the memory", memory)
        return Buffer(self.runner, self.runner.register_memory(array), array)

    def submit(
        self,
        owner: _twite.Function,
        inputs: Sequence[Any],
        outputs: Sequence[Any],
        after: Sequence[Descriptor] = (),
        signal: Sequence[Descriptor] = (),
    ) -> Future:
        """There is a value for each input, and a destination or None for each output."""
        sources: list[Any] = []
        for spec, value in zip(self._inputs, inputs, strict=True):
            if not isinstance(value, Buffer):
                value = to_array(spec, value)
                if count_rows([spec], [value]) is not None:
                    raise ValueError(f"input {spec.name!r} is {spec.type}; a task takes one row")
            sources.append(value)
        destinations = list(map(_destination, self._outputs, outputs))
        submit = partial(
            self.runner.submit,
            list(map(self._native, sources)),
            list(map(self._native, destinations)),
            list(map(to_descriptor, after)),
            list(map(to_descriptor, signal)),
        )
        collect = partial(self._collect, (owner, sources), destinations)
        return futures.start(submit, collect, cancellable=not self.runner.ordered())

    def submit_rows(
        self, owner: _twite.Function, arrays: Sequence[NDArray[Any]], rows: int
    ) -> Future:
        split = [
            count_rows([s], [x]) is not None for s, x in zip(self._inputs, arrays, strict=True)
        ]
        parts = []
        for row in range(rows):
            inputs = [x[row : row + 1] if cut else x for x, cut in zip(arrays, split, strict=True)]
            parts.append(self.submit(owner, inputs, [None] * len(self._outputs)))
        return futures.gather(parts, _stack)

    def _native(self, memory: Buffer | NDArray[Any] | None) -> NDArray[Any] | int | None:
        return memory._handle_for(self.runner) if isinstance(memory, Buffer) else memory

    def _collect(
        self, _in_use: object, destinations: Sequence[Any], submission: _twite.Submission
    ) -> Outputs:
        results = Outputs()
        for position, (spec, memory) in enumerate(zip(self._outputs, destinations, strict=True)):
            if memory is None:
                memory = submission.output(position)
            elif not isinstance(memory, Buffer):
                shape = tuple(submission.shape(position))
                if memory.shape != shape:
                    memory = memory.reshape(-1)[: math.prod(shape)].reshape(shape)
            results[spec.name] = memory
        return results


def _stack(rows: list[Outputs]) -> Outputs:
    return Outputs({name: merge_rows(np.stack([row[name] for row in rows])) for name in rows[0]})


def _writable(role: str, memory: Any) -> NDArray[Any]:
    # Anything else would be copied, and the caller would never see what was written.
    array = view_as_array(memory if hasattr(memory, "__dlpack__") else memoryview(memory))
    if not (array.flags.c_contiguous and array.flags.writeable) or array.dtype.hasobject:
        raise ValueError(f"{role} must be a contiguous, writable array of numbers")
    return array


def _destination(spec: TensorSpec, memory: Any) -> Buffer | NDArray[Any] | None:
    if memory is None or isinstance(memory, Buffer):
        return memory
    array = _writable(f"output {spec.name!r}", memory)
    if array.dtype != spec.dtype:
        raise TypeError(f"output {spec.name!r} is {spec.type}, but its array holds {array.dtype}")
    return array
