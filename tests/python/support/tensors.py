"""How the file stores a tensor: its type, quantisation and bytes."""

from typing import NamedTuple

import numpy as np

from support.model_file import schema

PACKED_BITS = {"int4": 4, "uint4": 4, "int2": 2}
TYPE_NAMES = {
    code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()
}


class Quant(NamedTuple):
    """One scale and zero point, or lists of them along `axis`. A plain tuple does as well."""

    scale: object
    zero_point: object = 0
    axis: int = 0


def type_name(dtype):
    """The file's name for a NumPy type, in lower case. Names such as "int4" pass through."""
    if isinstance(dtype, str):
        return dtype
    return "string" if np.dtype(dtype).kind in "OSU" else np.dtype(dtype).name


def type_code(dtype):
    return getattr(schema.TensorType, type_name(dtype).upper())


def quantization_table(quant):
    if quant is None or isinstance(quant, schema.QuantizationParametersT):
        return quant
    scale, zero_point, axis = Quant(*quant)
    scales = np.atleast_1d(np.asarray(scale, np.float32))
    zero_points = np.broadcast_to(zero_point, scales.shape).astype(np.int64)
    return schema.QuantizationParametersT(
        scale=scales, zeroPoint=zero_points, quantizedDimension=axis
    )


def as_array(value):
    """Python's integers and floats become 32 bits wide, as the converter would store them."""
    array = np.asarray(value)
    if isinstance(value, np.ndarray | np.generic):
        return array
    if array.size == 0 or array.dtype.kind == "i":
        return array.astype(np.int32)
    return array.astype(np.float32) if array.dtype.kind == "f" else array


def encode(array, dtype):
    if dtype == "string":
        strings = [s.encode() if isinstance(s, str) else bytes(s) for s in array.flat]
        offsets = 4 * (len(strings) + 2) + np.cumsum([0, *map(len, strings)])
        return np.array([len(strings), *offsets], np.int32).tobytes() + b"".join(strings)
    if dtype in PACKED_BITS:
        codes = array.astype(np.uint8).reshape(-1, 1)
        bits = np.unpackbits(codes, axis=1, count=PACKED_BITS[dtype], bitorder="little")
        return np.packbits(bits, bitorder="little").tobytes()
    return array.astype(dtype).tobytes()


def sparsify(array, block):
    """Compresses the last axis, in blocks of the given extents. Gives (values, table)."""
    rank = array.ndim
    blocked_axes = [axis for axis in range(rank) if block[axis] > 1]
    grid = [extent // size for extent, size in zip(array.shape, block, strict=True)]
    split = array.reshape([n for pair in zip(grid, block, strict=True) for n in pair])
    rows = split.transpose([*range(0, 2 * rank, 2), *range(1, 2 * rank, 2)])
    rows = rows.reshape(-1, grid[-1], np.prod(block))
    kept = rows.any(axis=2)
    compressed = schema.DimensionMetadataT(
        format=schema.DimensionType.SPARSE_CSR,
        arraySegmentsType=schema.SparseIndexVector.Int32Vector,
        arraySegments=schema.Int32VectorT(np.cumsum([0, *kept.sum(axis=1)]).tolist()),
        arrayIndicesType=schema.SparseIndexVector.Int32Vector,
        arrayIndices=schema.Int32VectorT(np.nonzero(kept)[1].tolist()),
    )
    outer = [schema.DimensionMetadataT(denseSize=extent) for extent in grid[:-1]]
    inner = [schema.DimensionMetadataT(denseSize=block[axis]) for axis in blocked_axes]
    return rows[kept], schema.SparsityParametersT(
        traversalOrder=list(range(rank + len(blocked_axes))),
        blockMap=blocked_axes,
        dimMetadata=[*outer, compressed, *inner],
    )
