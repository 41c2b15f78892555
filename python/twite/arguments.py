"""Turns the arguments of a call into one array for each input, or says what is wrong with them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twite.tensors import Shape, TensorSpec, describe_type


def match(
    specs: Sequence[TensorSpec], positional: Sequence[Any], named: Mapping[str, Any]
) -> list[Any]:
    """Puts the arguments in the order of the inputs. A lone mapping stands for its items."""
    if len(positional) == 1 and isinstance(positional[0], Mapping):
        named = {**positional[0], **named}
        positional = []
    rest = [spec.name for spec in specs[len(positional) :]]
    if len(positional) <= len(specs) and named.keys() == set(rest):
        return [*positional, *(named[name] for name in rest)]

    names = [spec.name for spec in specs]
    if len(positional) > len(specs):
        fault = f"got {len(positional)} inputs"
    elif unknown := [name for name in named if name not in names]:
        fault = f"there is no input {unknown[0]!r}"
    elif repeated := [name for name in named if name not in rest]:
        fault = f"input {repeated[0]!r} is given by position and by name"
    else:
        fault = f"input {next(name for name in rest if name not in named)!r} is missing"
    raise TypeError(f"{fault}; the model takes ({', '.join(map(repr, specs))})")


def to_array(spec: TensorSpec, value: Any) -> NDArray[Any]:
    """Copies only if the type or the layout must change."""
    if spec.dtype.kind == "O":
        return np.array(value, object, order="C")
    array = view_as_array(value)
    if array.dtype != spec.dtype:
        _require_convertible(spec, array, isinstance(value, list | tuple | int))
    array = np.asarray(array, spec.dtype, "C")
    return array if array.flags.aligned else array.copy()


def view_as_array(value: Any) -> NDArray[Any]:
    if not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__"):
        try:
            return np.from_dlpack(value)
        except (BufferError, RuntimeError, TypeError):
            if not hasattr(value, "__array__"):  # Which may fetch it from a device, say.
                raise
    return np.asarray(value)


def count_rows(specs: Sequence[TensorSpec], arrays: Sequence[NDArray[Any]]) -> int | None:
    """None if every array fits its input. Otherwise the size of the batch that they make."""
    rows = None
    for spec, array in zip(specs, arrays, strict=True):
        assert spec.shape is not None
        if _fits(array.shape, spec.shape):
            continue
        if spec.shape[:1] != (1,) or not _fits(array.shape, (None, *spec.shape[1:])):
            raise ValueError(_mismatch(spec, array, _shape_remedy(spec.shape, array.shape)))
        if rows not in (None, len(array)):
            raise ValueError(f"input {spec.name!r} has {len(array)} rows, but another has {rows}")
        rows = len(array)
    return rows


def merge_rows(stacked: NDArray[Any]) -> NDArray[Any]:
    """The rows' results, stacked, take the place of the output's own first axis if that is 1."""
    return stacked[:, 0] if stacked.shape[1:2] == (1,) else stacked


def _fits(shape: tuple[int, ...], allowed: Shape) -> bool:
    return len(shape) == len(allowed) and all(
        wanted in (None, given) for given, wanted in zip(shape, allowed, strict=True)
    )


def _shape_remedy(allowed: Shape, shape: tuple[int, ...]) -> str:
    if _fits((1, *shape), allowed):
        return "add the batch axis with x[None]"
    if len(shape) == 4 and _fits((shape[0], *shape[2:], shape[1]), (None, *allowed[1:])):
        return "put the channels last with x.transpose(0, 2, 3, 1)"
    return "if the model can take other shapes, give them to twite.load() as shapes="


def _is_float(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "f" or dtype.name == "bfloat16"


def _require_convertible(spec: TensorSpec, array: NDArray[Any], literal: bool) -> None:
    """Only the width of a number may change: raw pixels are not what a float model expects."""
    given, wanted = array.dtype, spec.dtype
    whole_numbers = literal and given.kind == "i" and given.itemsize == 8  # Python's own.
    if given.newbyteorder("=") == wanted or array.size == 0:
        return
    if _is_float(wanted) or wanted.kind == "c":
        if _is_float(given) or given.kind == wanted.kind == "c" or whole_numbers:
            return
        remedy = "scale it as the model expects, and convert it with astype()"
    elif spec.scales and not whole_numbers:
        remedy = "it is quantised, so convert real numbers with its quantize() in model.inputs"
    elif wanted.kind in "iu" and given.kind in "iu":
        bounds = np.iinfo(wanted)
        if bounds.min <= int(array.min()) and int(array.max()) <= bounds.max:
            return
        raise ValueError(_mismatch(spec, array, "it has values that do not fit"))
    else:
        remedy = "convert it with astype()"
    raise TypeError(_mismatch(spec, array, remedy))


def _mismatch(spec: TensorSpec, array: NDArray[Any], remedy: str) -> str:
    found = describe_type(array.dtype, array.shape)
    return f"input {spec.name!r} is {spec.type}, but got {found}; {remedy}"
