"""LiteRT's `interpreter` module, on Twite's engine. Changing the import is the whole migration."""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twite import _twite
from twite.delegates import Delegate, load_delegate
from twite.details import OperatorDetails, TensorDetails
from twite.loading import (
    Content,
    Context,
    FileOptions,
    FilePath,
    Limits,
    instance_options,
    read_model,
)

__all__ = [
    "Delegate",
    "Interpreter",
    "InterpreterWithCustomOps",
    "OpResolverType",
    "SignatureRunner",
    "load_delegate",
]

Registerer = Callable[[int], object]


@enum.unique
class OpResolverType(enum.Enum):
    """LiteRT's sets of kernels. Twite has one arithmetic, so all four give the same results."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


class Interpreter(_twite.Interpreter):
    """Runs a .tflite model, given as a path or as bytes. Use one interpreter per thread.

    >>> interpreter = Interpreter("model.tflite")
    >>> interpreter.allocate_tensors()
    >>> interpreter.set_tensor(interpreter.get_input_details()[0]["index"], image)
    >>> interpreter.invoke()
    >>> scores = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])

    The keyword-only arguments are those of `twite.load`. The options that steer LiteRT's kernels
    and its default delegate have no effect.
    """

    _custom_op_registerers: Sequence[Registerer] = ()

    def __init__(
        self,
        model_path: FilePath | None = None,
        model_content: Content | None = None,
        experimental_delegates: Sequence[Delegate] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: OpResolverType = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
        experimental_compress_quantization_zero_points: bool = False,
        experimental_disable_delegate_node_fusion: bool = False,
        experimental_force_delegate_node_profiling: bool = False,
        *,
        backend: str | None = None,
        kernel_libraries: Sequence[FilePath] = (),
        limits: Limits | None = None,
        context: Context | str | None = None,
        populate_cache: bool = True,
        packed_model: str | None = None,
    ) -> None:
        if not isinstance(experimental_op_resolver_type, OpResolverType):
            raise ValueError(f"{experimental_op_resolver_type!r} is not an OpResolverType")
        if num_threads is None:
            num_threads = 1
        if not isinstance(num_threads, int) or num_threads < 1:
            raise ValueError(f"num_threads must be an int of at least 1, got {num_threads!r}")
        if bool(model_path) == bool(model_content):
            raise ValueError("give either model_path or model_content, and not both")
        how = FileOptions(kernel_libraries, limits, context, populate_cache, packed_model)
        try:
            model = read_model(model_path or None, model_content, how)
        except (OSError, NotImplementedError, MemoryError) as error:
            raise ValueError(str(error)) from None
        self._delegates = list(experimental_delegates or ())
        options = instance_options(num_threads, backend, self._delegates)
        for registerer in self._custom_op_registerers:
            options.add_custom_ops(registerer)
        super().__init__(model, options, bool(experimental_preserve_all_tensors))
        self._signatures = model.signatures()
        self.experimental_compress_quantization_zero_points = (
            experimental_compress_quantization_zero_points
        )

    def allocate_tensors(self) -> None:
        """Compiles the model for the current input shapes. Free if none has changed."""
        self._allocate(0)

    def resize_tensor_input(
        self, input_index: int, tensor_size: ArrayLike, strict: bool = False
    ) -> None:
        """Gives the input with this tensor index a new shape; call `allocate_tensors` next.

        With `strict`, only the dimensions that are -1 in its `shape_signature` may change.
        """
        shape = np.array(tensor_size, dtype=np.int32)
        if shape.ndim != 1:
            raise ValueError(f"tensor_size must be a list of extents, got {tensor_size!r}")
        self._resize(input_index, shape.tolist(), bool(strict), 0)

    def tensor(self, tensor_index: int) -> Callable[[], NDArray[Any]]:
        """Returns a function that gives a view of the tensor's memory, with no copy.

        Keep the function, not the view: allocating, resizing and invoking fail while one lives.
        For a constant or an inner tensor it gives a read-only copy.
        """
        return lambda: self._view(tensor_index)

    def get_input_details(self) -> list[TensorDetails]:
        """Describes the inputs in the main subgraph's order, which a signature need not share."""
        return [self._get_tensor_details(i) for i in self._get_subgraph_details(0)["inputs"]]

    def get_output_details(self) -> list[TensorDetails]:
        """Describes the outputs in the main subgraph's order."""
        return [self._get_tensor_details(i) for i in self._get_subgraph_details(0)["outputs"]]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[TensorDetails]:
        """Describes every tensor of a subgraph."""
        count = self._get_subgraph_details(subgraph_index)["tensor_count"]
        return [self._get_tensor_details(i, subgraph_index) for i in range(count)]

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        """Returns the names of each signature's inputs and outputs, by its key."""
        return {
            key: {side: list(names) for side, names in sides.items()}
            for key, sides in self._get_full_signature_list().items()
        }

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        """Returns a callable for one signature. The key may be left out if there is only one."""
        if signature_key is None:
            if len(self._signatures) != 1:
                raise ValueError(
                    "signature_key may be None only if the model has one signature; "
                    f"it has {list(self._signatures)}"
                )
            [signature_key] = self._signatures
        return SignatureRunner(self, signature_key)

    def _get_op_details(self, op_index: int) -> OperatorDetails:
        operators = self._get_ops_details()
        if not 0 <= op_index < len(operators):
            raise ValueError(f"there is no node {op_index}; the model has {len(operators)}")
        return operators[op_index]

    def _get_full_signature_list(self) -> dict[str, dict[str, dict[str, int]]]:
        return {
            key: {"inputs": dict(signature["inputs"]), "outputs": dict(signature["outputs"])}
            for key, signature in self._signatures.items()
        }


class InterpreterWithCustomOps(Interpreter):
    """Takes functions that add kernels to a `tflite::MutableOpResolver`, given its address.

    Each is a callable, or the name of a C function in a library that was loaded with RTLD_GLOBAL.
    They must have been compiled with Twite's headers, as the class's layout is not LiteRT's.
    """

    def __init__(
        self, custom_op_registerers: Sequence[str | Registerer] | None = None, **options: Any
    ) -> None:
        self._custom_op_registerers = list(map(_find_registerer, custom_op_registerers or ()))
        super().__init__(**options)


class SignatureRunner:
    """Runs one signature: `runner(image=x)` resizes to fit, and gives the outputs by name."""

    def __init__(
        self, interpreter: Interpreter | None = None, signature_key: str | None = None
    ) -> None:
        if interpreter is None:
            raise ValueError("a SignatureRunner needs an interpreter")
        signatures = interpreter._signatures
        if signature_key is None or signature_key not in signatures:
            raise ValueError(f"no signature is called {signature_key!r}; try {list(signatures)}")
        self._interpreter = interpreter
        self._subgraph = signatures[signature_key]["subgraph"]
        self._inputs = signatures[signature_key]["inputs"]
        self._outputs = signatures[signature_key]["outputs"]

    def __call__(self, /, **inputs: ArrayLike) -> dict[str, NDArray[Any]]:
        if inputs.keys() != self._inputs.keys():
            raise ValueError(f"the signature's inputs are {list(self._inputs)}, got {list(inputs)}")
        interpreter, subgraph = self._interpreter, self._subgraph
        arrays = {self._inputs[name]: np.asarray(value) for name, value in inputs.items()}
        for tensor, array in arrays.items():
            interpreter._resize(tensor, array.shape, False, subgraph)
        interpreter._allocate(subgraph)
        for tensor, array in arrays.items():
            interpreter.set_tensor(tensor, array, subgraph)
        interpreter._invoke(subgraph)
        return {name: interpreter.get_tensor(i, subgraph) for name, i in self._outputs.items()}

    def get_input_details(self) -> dict[str, TensorDetails]:
        """Describes the inputs, by their names in the signature."""
        return self._describe(self._inputs)

    def get_output_details(self) -> dict[str, TensorDetails]:
        """Describes the outputs, by their names in the signature."""
        return self._describe(self._outputs)

    def _describe(self, tensors: dict[str, int]) -> dict[str, TensorDetails]:
        describe = self._interpreter._get_tensor_details
        return {name: describe(index, self._subgraph) for name, index in tensors.items()}


def _find_registerer(registerer: str | Registerer) -> Registerer:
    if isinstance(registerer, str):
        import ctypes

        try:
            return ctypes.PYFUNCTYPE(None, ctypes.c_void_p)((registerer, ctypes.PyDLL(None)))
        except AttributeError:
            raise ValueError(f"no loaded library has the registerer {registerer!r}") from None
    if not callable(registerer):
        raise ValueError(f"a registerer is a callable or a name, got {registerer!r}")
    module = str(getattr(registerer, "__module__", ""))
    if module.startswith(("ai_edge_litert", "tflite_runtime", "tensorflow")):
        raise ValueError(f"{module} was compiled for LiteRT; compile it with Twite's headers")
    return registerer
