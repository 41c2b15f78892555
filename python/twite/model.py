"""`twite.load`, and the model that it gives."""

from __future__ import annotations

import contextlib
import operator
import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from twite import _twite
from twite.arguments import count_rows, match, merge_rows, to_array
from twite.buffers import Buffer, Descriptor
from twite.delegates import Delegate
from twite.futures import Future
from twite.loading import (
    Content,
    Context,
    FileOptions,
    FilePath,
    Limits,
    instance_options,
    read_either,
    require_count,
)
from twite.packages import PackageInfo
from twite.source import Settings, Source
from twite.tasks import TaskQueue
from twite.tensors import Outputs, Shape, TensorSpec, distinct_names, find, make_spec


def load(
    model: FilePath | Content,
    *,
    signature: str | None = None,
    shapes: Mapping[str | int, Sequence[int | None]] | None = None,
    num_threads: int = 1,
    concurrency: int | None = None,
    backend: str | None = None,
    delegates: Sequence[Delegate] = (),
    kernel_libraries: Sequence[FilePath] = (),
    limits: Limits | None = None,
    context: Context | str | None = None,
    populate_cache: bool = True,
    packed_model: str | None = None,
) -> Model:
    """Reads a model from a path or from bytes, and compiles it if its input shapes are fixed.

    Args:
        signature: The key of the one to call. The default is the main subgraph.
        shapes: For inputs, by name or position, in place of the file's. None leaves an extent free.
        num_threads: For one run. It never changes a result.
        concurrency: How many rows of a batch, or tasks, run at once. The default fills the cores.
        backend: "cpu", "opencl" or one from `twite.devices()`. The default is TWITE_BACKEND's.
        delegates: From `twite.load_delegate`.
        kernel_libraries: Shared libraries of custom operators.
        limits: For files from strangers.
        context: A context or its name, to share equal weights with other models.
        populate_cache: If false, the model takes what its context has, but adds nothing.
        packed_model: Which to load, of several that were packed together. The default is the first.
    """
    if concurrency is not None:
        require_count("concurrency", concurrency, 1, 1024)
    how = FileOptions(kernel_libraries, limits, context, populate_cache, packed_model)
    file = read_either(model, how)
    path = None if isinstance(model, Content) else os.path.abspath(model)
    settings = Settings(num_threads, concurrency, backend, [*delegates], how)
    source = Source(file, path, settings)
    key, _ = source.choose(signature)
    if not delegates and (obstacles := file.obstacles(key or "")):
        raise NotImplementedError("\n".join(obstacles))
    return Model(source, _View(key, dict(shapes or {}), {}))._compiled()


class _View(NamedTuple):
    signature: str | None
    shapes: Mapping[str | int, Sequence[int | None]]
    extra_outputs: Mapping[str, int]


class Model(_twite.Function):
    """One signature of a model, as a function from arrays to a dict of arrays. See `twite.load`.

    >>> model(image)["scores"]          # Inputs go by position or by name,
    >>> model(image=image)[0]           # and so do outputs.
    >>> await model.submit(image)

    Any number of threads may call it at once. If it has state, they take turns.

    Attributes:
        inputs, outputs: A `TensorSpec` for each, in the order of the file's subgraph.
        signature: The key, or None if the model has no signature for it.
    """

    def __init__(self, source: Source, view: _View, relative: Model | None = None) -> None:
        settings = source.settings
        options = instance_options(settings.num_threads, settings.backend, settings.delegates)
        options.choose(view.signature or "", list(view.extra_outputs.values()))
        self._concurrency = settings.runs_at_once()
        super().__init__(source.file, options, self._concurrency, relative)
        self._source = source
        self._view = view
        self._compile_tried = False
        self._signatures: dict[str, Model] | None = None
        self._queue: TaskQueue | None = None
        # By process: the runner that the tasks of all relatives that use the state line up behind.
        self._first_runners: dict[int, _twite.Runner] = relative._first_runners if relative else {}
        self._making_runner: threading.Lock = (
            relative._making_runner if relative else threading.Lock()
        )
        self.signature = view.signature

        inputs, _ = self._describe_ports()
        names = distinct_names("input", [name for name, _ in inputs])
        specs = [make_spec(name, port[1]) for name, port in zip(names, inputs, strict=True)]
        for key, shape in view.shapes.items():
            position = find(specs, "input", key)
            specs[position] = specs[position]._replace(shape=_to_shape(shape))
        self.inputs = tuple(specs)
        self.outputs = self._describe_outputs(shapes_known=not view.shapes)
        shapes = [[-1 if n is None else n for n in spec.shape or ()] for spec in specs]
        self._configure(names, [spec.name for spec in self.outputs], shapes, Outputs)

    def __repr__(self) -> str:
        words = ["twite.Model"]
        if self._source.path:
            words.append(repr(os.path.basename(self._source.path)))
        if len(self._source.signatures) > 1:
            words.append(f"signature {self.signature!r} of {list(self._source.signatures)}")
        if self._has_state():
            words.append("with state")
        lines = [f"  in   {spec!r}" for spec in self.inputs]
        lines += [f"  out  {spec!r}" for spec in self.outputs]
        return "<" + "\n".join([" ".join(words), *lines]) + ">"

    # Other ways to call it.

    def submit(self, /, *inputs: Any, **named_inputs: Any) -> Future:
        """Starts a call on the engine's threads. Leave the inputs alone until it has ended."""
        values = match(self.inputs, inputs, named_inputs)
        arrays = list(map(to_array, self.inputs, values))
        rows = self._count_rows(arrays)
        if rows is None:
            return self._tasks().submit(self, arrays, [None] * len(self.outputs))
        if rows > 0:
            return self._tasks().submit_rows(self, arrays, rows)
        future = Future()
        future._settle(lambda: self(*arrays))
        return future

    def map(self, *inputs: Iterable[Any]) -> Iterator[Outputs]:
        """Like `map(model, *inputs)`, but runs a few calls ahead, across threads, if it can."""
        calls = zip(*inputs, strict=True)
        if self.stateful:
            yield from (self(*call) for call in calls)
            return
        started: deque[Future] = deque()
        try:
            for call in calls:
                started.append(self.submit(*call))
                if len(started) > 2 * self._concurrency:
                    yield started.popleft().result()
            while started:
                yield started.popleft().result()
        finally:
            for future in started:
                future.cancel()

    def schedule(
        self,
        inputs: Mapping[str, Any] | Sequence[Any],
        outputs: Mapping[str | int, Any] | None = None,
        *,
        after: Sequence[Descriptor] = (),
        signal: Sequence[Descriptor] = (),
    ) -> Future:
        """`submit` with the caller's memory and fences.

        Args:
            inputs: Arrays or registered buffers, by name or in order.
            outputs: Arrays or registered buffers to write to, by name or position.
            after: Descriptors that must all be readable before the task starts.
            signal: Eventfds to signal when it ends, in whatever way.
        """
        if not isinstance(inputs, Mapping | list | tuple):
            raise TypeError("inputs must be a list or a dict, with a value for each input")
        values = match(self.inputs, [inputs] if isinstance(inputs, Mapping) else inputs, {})
        destinations: list[Any] = [None] * len(self.outputs)
        for key, memory in (outputs or {}).items():
            destinations[find(self.outputs, "output", key)] = memory
        return self._tasks().submit(self, values, destinations, after, signal)

    def register(self, memory: Any, kind: str | None = None) -> Buffer:
        """Registers an array, or the descriptor of a "memfd" (the default) or a "dma_buf"."""
        return self._tasks().register(memory, kind)

    def buffer_needs(self, tensor: TensorSpec) -> tuple[int, int]:
        """Returns the size and the alignment, in bytes, of a buffer for an input or an output."""
        is_output = tensor not in self.inputs
        specs, role = (self.outputs, "output") if is_output else (self.inputs, "input")
        return self._tasks().runner.needs(is_output, find(specs, role, tensor.name))

    # Other parts of the file.

    @property
    def signatures(self) -> Mapping[str, Model]:
        """A model for each signature, by its key. They share this one's weights and state."""
        if self._signatures is None:
            views = [_View(key, {}, {}) for key in self._source.signatures]
            views = [self._view if view.signature == self.signature else view for view in views]
            self._signatures = {v.signature or "": Model(self._source, v, self) for v in views}
        return self._signatures

    @property
    def tensors(self) -> list[TensorSpec]:
        """Every tensor of the subgraph, with the shape that the file gives it."""
        _, subgraph = self._source.choose(self.signature)
        return [make_spec(tensor["name"], tensor) for tensor in self._source.file.tensors(subgraph)]

    def with_outputs(self, /, *tensors: str | int, **named_tensors: str | int) -> Model:
        """Returns a model that also gives these tensors, and shares this one's weights and state.

        >>> model.with_outputs(embedding="global_pool/Mean")(image)["embedding"]

        Each is a tensor's name or index. Only they stop being fused.
        """
        known = self.tensors
        extra = dict(self._view.extra_outputs)
        for name, key in [*((None, key) for key in tensors), *named_tensors.items()]:
            tensor = _find_tensor(known, key)
            name = name or tensor.name or f"tensor_{tensor.tensor_index}"
            if name in extra or any(name == spec.name for spec in self.outputs):
                raise ValueError(f"there is already an output {name!r}; give another as a keyword")
            extra[name] = tensor.tensor_index
        return Model(self._source, self._view._replace(extra_outputs=extra), self)._compiled()

    @property
    def package(self) -> PackageInfo | None:
        """None unless the file is a package, from `twite.pack`."""
        fields = _twite.describe_package(self._source.file)
        return PackageInfo(*fields) if fields else None

    def plan(self) -> dict[str, Any]:
        """Describes the compiled model: its steps, its memory and what a back end has taken."""
        return self._get_plan_details()

    def metadata(self, name: str) -> bytes | None:
        """Returns an entry such as "TFLITE_METADATA", or None."""
        return self._source.file.metadata(name)

    # State.

    @property
    def stateful(self) -> bool:
        """Whether a call depends on earlier ones, as with a streaming or recurrent model."""
        if not self._compile_tried:  # Some operators' state shows only once they are compiled.
            with contextlib.suppress(ValueError, RuntimeError, MemoryError):
                self._compile()
            self._compile_tried = True
        return self._has_state()

    @property
    def state(self) -> dict[str, NDArray[Any]]:
        """A copy of all that a call leaves for the next, by name."""
        return self._with_all_state()._get_state()

    def reset(self) -> None:
        """Makes the next call give what the first one would."""
        self._reset_state()

    def save_state(self) -> bytes:
        """Returns the state, for `restore_state` on any load of the same file."""
        return self._with_all_state()._save_state()

    def restore_state(self, saved: bytes) -> None:
        """Puts back a state from `save_state`. If that fails, nothing changes."""
        self._with_all_state()._restore_state(saved)

    def copy(self) -> Model:
        """Returns a model with the same weights and its own copy of the state: another stream."""
        return _revive(*self.__reduce__()[1])

    __copy__ = copy

    def __reduce__(self) -> tuple[Any, tuple[Source, _View, bytes | None]]:
        has_state = any(model.stateful for model in [self, *self._other_signatures()])
        return _revive, (self._source, self._view, self.save_state() if has_state else None)

    # The rest is private.

    def _convert_and_call(self, inputs: Sequence[Any], named: Mapping[str, Any]) -> Outputs:
        """The native call comes here unless the arguments are exactly right."""
        arrays = list(map(to_array, self.inputs, match(self.inputs, inputs, named)))
        rows = self._count_rows(arrays)
        if rows is None:
            return self._run(arrays)
        results = map(merge_rows, self._run_rows(arrays, rows))
        return Outputs(zip((spec.name for spec in self.outputs), results, strict=True))

    def _count_rows(self, arrays: Sequence[NDArray[Any]]) -> int | None:
        rows = count_rows(self.inputs, arrays)
        if rows is not None and self.stateful:
            raise ValueError(
                f"got a batch of {rows}, but the model has state; call it once for each step, and "
                "use model.copy() for each further stream"
            )
        return rows

    def _compiled(self) -> Model:
        if all(None not in (spec.shape or ()) for spec in self.inputs):
            self._compile()
            self._compile_tried = True
            self.outputs = self._describe_outputs(shapes_known=True)
        return self

    def _describe_outputs(self, shapes_known: bool) -> tuple[TensorSpec, ...]:
        _, ports = self._describe_ports()
        extra = self._view.extra_outputs
        own = [name for name, _ in ports[: len(ports) - len(extra)]]
        names = distinct_names("output", [*own, *extra])
        specs = [make_spec(name, port[1]) for name, port in zip(names, ports, strict=True)]
        return tuple(spec if shapes_known else spec._replace(shape=None) for spec in specs)

    def _other_signatures(self) -> list[Model]:
        if len(self._source.signatures) < 2:
            return []
        return [model for key, model in self.signatures.items() if key != self.signature]

    def _with_all_state(self) -> Model:
        """Each signature's part of the state exists once that signature is compiled."""
        for model in self._other_signatures():
            if model.stateful:
                model._compile()
        return self

    def _tasks(self) -> TaskQueue:
        process = os.getpid()
        if self._queue is None or self._queue.process != process:
            with self._making_runner:
                if self._queue is None or self._queue.process != process:
                    shares = self.stateful or self._source.settings.delegates
                    runner = _twite.Runner(
                        self, self._first_runners.get(process) if shares else None
                    )
                    if runner.ordered():
                        self._first_runners.setdefault(process, runner)
                    self._queue = TaskQueue(runner, self.inputs, self.outputs)
        return self._queue


def _revive(source: Source, view: _View, state: bytes | None) -> Model:
    model = Model(source, view)._compiled()
    if state is not None:
        model.restore_state(state)
    return model


def _to_shape(extents: Sequence[int | None]) -> Shape:
    shape = tuple(None if n is None or n == -1 else operator.index(n) for n in extents)
    if not all(n is None or 0 <= n < 2**31 for n in shape):
        raise ValueError(f"{extents!r} is not a shape; each extent is a count or None")
    return shape


def _find_tensor(tensors: Sequence[TensorSpec], key: str | int) -> TensorSpec:
    found = [tensor for tensor in tensors if key in (tensor.name, tensor.tensor_index)]
    if len(found) > 1:
        indices = [tensor.tensor_index for tensor in found]
        raise ValueError(f"tensors {indices} are all named {key!r}; give an index")
    if not found:
        raise ValueError(f"there is no tensor {key!r}; model.tensors lists them")
    return found[0]
