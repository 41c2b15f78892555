"""The types of the dictionaries that describe a model."""

from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray


class QuantizationParameters(TypedDict):
    scales: NDArray[np.floating[Any]]
    zero_points: NDArray[np.int32]
    quantized_dimension: int
    block_size: int


class TensorDetails(TypedDict):
    name: str
    index: int
    shape: NDArray[np.int32]
    shape_signature: NDArray[np.int32]
    dtype: type[np.generic]
    quantization: tuple[float, int]
    quantization_parameters: QuantizationParameters
    sparsity_parameters: dict[str, Any]


class OperatorDetails(TypedDict):
    index: int
    op_name: str
    inputs: NDArray[np.int32]
    outputs: NDArray[np.int32]
    operand_types: list[type[np.generic]]
    result_types: list[type[np.generic]]


class SignatureDetails(TypedDict):
    subgraph: int
    inputs: dict[str, int]
    outputs: dict[str, int]
