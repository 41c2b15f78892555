"""Seeded random tensors and quantisation."""

import numpy as np

from support.tensors import Quant, type_name

# Wide integers stay small unless asked otherwise, so that sums and products do not overflow.
DEFAULT_RANGES = {
    "int2": (-2, 1),
    "int4": (-8, 7),
    "uint4": (0, 15),
    "int32": (-1000, 1000),
    "int64": (-1000, 1000),
    "uint32": (0, 1000),
    "uint64": (0, 1000),
}
STORED_AS = {"int2": "int8", "int4": "int8", "uint4": "uint8"}


def random_array(rng, dtype, shape, low=None, high=None):
    """Uniform values from `low` to `high`, both included.

    By default floats span -2 to 2, and 8- and 16-bit integers their whole range.
    """
    name = type_name(dtype)
    shape = tuple(shape)
    if name == "string" and not shape:  # LiteRT misreads a scalar of dtype object.
        return np.array(rng.bytes(4).hex().encode())
    if name == "string":
        words = [rng.bytes(rng.integers(0, 5)).hex().encode() for _ in range(int(np.prod(shape)))]
        return np.array(words, object).reshape(shape)
    dtype = np.dtype(STORED_AS.get(name, name))
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        least, most = DEFAULT_RANGES.get(name) or (np.iinfo(dtype).min, np.iinfo(dtype).max)
        bounds = (least if low is None else low, most if high is None else high)
        return np.asarray(rng.integers(*bounds, shape, dtype, endpoint=True))
    bounds = (-2 if low is None else low, 2 if high is None else high)
    values = rng.uniform(*bounds, shape)
    if dtype.kind == "c":
        values = values + 1j * rng.uniform(*bounds, shape)
    return np.asarray(values, dtype)


def random_quant(rng, dtype, *, span=8.0, symmetric=False, channels=None, axis=0):
    """Quantisation whose codes cover between half and twice `span` in real values.

    With `channels` there is one scale for each index along `axis`. That, and int16, are always
    symmetric, as the format requires.
    """
    name = type_name(dtype)
    bits = int(name.removeprefix("u").removeprefix("int"))
    scale = np.float32(span / 2**bits * 2 ** rng.uniform(-1, 1, channels))
    middle = 2 ** (bits - 1) if name.startswith("u") else 0
    if channels is not None:
        return Quant(scale, middle, axis)
    if symmetric or bits > 8:
        return Quant(float(scale), middle)
    return Quant(float(scale), int(random_array(rng, name, [])))
