"""Descriptions of a model's tensors, and the results of a call."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twite.details import TensorDetails

Shape = tuple[int | None, ...]


class TensorSpec(NamedTuple):
    """A tensor of a model. A quantised one stands for `scale * (code - zero_point)`."""

    name: str
    tensor_index: int  # In the file's subgraph.
    dtype: np.dtype[Any]  # `object` for strings.
    shape: Shape | None  # None for an extent that is free, or for a shape that is unknown.
    scales: tuple[float, ...] = ()  # None, one, or one for each index along `axis`.
    zero_points: tuple[int, ...] = ()
    axis: int = 0

    def quantize(self, values: ArrayLike) -> NDArray[Any]:
        """Returns the nearest codes to real numbers; or the numbers, if it is not quantised."""
        if not self.scales:
            return np.asarray(values, self.dtype)
        real = np.asarray(values, np.float32)
        scale, zero_point = self._parameters(real.ndim)
        with np.errstate(all="ignore"):
            steps = np.nan_to_num(real / scale).astype(np.float64)
        codes = np.trunc(steps + np.copysign(0.5, steps)) + zero_point
        bounds = np.iinfo(self.dtype)
        return np.asarray(np.clip(codes, bounds.min, bounds.max), self.dtype)

    def dequantize(self, codes: ArrayLike) -> NDArray[Any]:
        """Returns the float32 numbers that codes stand for; or the codes, if not quantised."""
        if not self.scales:
            return np.asarray(codes)
        scale, zero_point = self._parameters(np.ndim(codes))
        return np.asarray((np.asarray(codes, np.float32) - zero_point) * scale)

    def _parameters(self, rank: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        shape = [-1] + [1] * (rank - self.axis - 1) if len(self.scales) > 1 else []
        both = np.array([self.scales, self.zero_points], np.float32)
        return both[0].reshape(shape), both[1].reshape(shape)

    @property
    def type(self) -> str:
        """The element type and shape as text, such as "float32[?,224,224,3]"."""
        return describe_type(self.dtype, self.shape)

    def __repr__(self) -> str:
        text = f"{self.name if self.name.isidentifier() else repr(self.name)}: {self.type}"
        if len(self.scales) == 1:
            return f"{text} (scale {self.scales[0]:.6g}, zero point {self.zero_points[0]})"
        return f"{text} (quantised along axis {self.axis})" if self.scales else text


class Outputs(dict[str | int, NDArray[Any]]):
    """A dict of arrays by name, in the order of `model.outputs`. A position works as a key too."""

    __slots__ = ()

    def __missing__(self, key: object) -> NDArray[Any]:
        if isinstance(key, int | np.integer) and -len(self) <= key < len(self):
            return list(self.values())[key]
        raise KeyError(f"there is no output {key!r}; the model has {list(self)}")


def describe_type(dtype: np.dtype[Any], shape: Shape | None) -> str:
    extents = "..." if shape is None else ",".join("?" if n is None else str(n) for n in shape)
    return f"{'string' if dtype.kind in 'OSU' else dtype.name}[{extents}]"


def make_spec(name: str, details: TensorDetails) -> TensorSpec:
    dtype = np.dtype(object if details["dtype"] is np.bytes_ else details["dtype"])
    shape = tuple(None if n < 0 else n for n in details["shape_signature"].tolist())
    if dtype.kind not in "iu":  # Converters leave scales on some float tensors.
        return TensorSpec(name, details["index"], dtype, shape)
    parameters = details["quantization_parameters"]
    scales, zero_points = parameters["scales"].tolist(), parameters["zero_points"].tolist()
    axis = parameters["quantized_dimension"]
    return TensorSpec(name, details["index"], dtype, shape, (*scales,), (*zero_points,), axis)


def distinct_names(role: str, names: Iterable[str]) -> list[str]:
    """A name that is empty or taken becomes one such as "input_1"."""
    given = list(names)
    taken = set(given)
    distinct: dict[str, None] = {}
    for position, name in enumerate(given):
        if not name or name in distinct:
            name = f"{role}_{position}"
            while name in taken:
                name += "_"
        distinct[name] = None
    return list(distinct)


def find(specs: Sequence[TensorSpec], role: str, key: object) -> int:
    """The position that `key`, a name or a position, stands for."""
    names = [spec.name for spec in specs]
    if isinstance(key, str) and key in names:
        return names.index(key)
    if isinstance(key, int) and 0 <= key < len(names):
        return key
    raise ValueError(f"there is no {role} {key!r}; the model has {names}")
