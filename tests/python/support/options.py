"""Makes a built-in operator's options table from keywords."""

import numpy as np

from support.model_file import schema
from support.tensors import type_code

# Most tables are named after their operator. These are not.
SHARED_TABLES = {
    "Pool2DOptions": "AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D",
    "ReducerOptions": "MEAN SUM REDUCE_PROD REDUCE_MAX REDUCE_MIN REDUCE_ANY REDUCE_ALL",
    "RandomOptions": "RANDOM_STANDARD_NORMAL RANDOM_UNIFORM MULTINOMIAL",
    "MaximumMinimumOptions": "MAXIMUM MINIMUM",
    "L2NormOptions": "L2_NORMALIZATION",
    "SequenceRNNOptions": "UNIDIRECTIONAL_SEQUENCE_RNN",
    "Conv3DOptions": "CONV_3D_TRANSPOSE",
}
TABLE_OF = {op: table for table, ops in SHARED_TABLES.items() for op in ops.split()}

ENUMS = {
    "padding": schema.Padding,
    "fusedactivationfunction": schema.ActivationFunctionType,
    "weightsformat": schema.FullyConnectedOptionsWeightsFormat,
    "kerneltype": schema.LSTMKernelType,
    "combiner": schema.CombinerType,
    "mode": schema.MirrorPadMode,
    "type": schema.LSHProjectionType,
    "reducefunction": schema.ReduceWindowFunction,
    "algorithm": schema.RngAlgorithm,
    "comparisondirection": schema.StablehloComparisonDirection,
    "comparetype": schema.StablehloComparisonType,
}


def _plain(name):
    return name.replace("_", "").lower()


TABLES = {
    _plain(name): name
    for union in (schema.BuiltinOptions, schema.BuiltinOptions2)
    for name in vars(union)
}


def _field_value(field, value):
    if isinstance(value, str) and field in ENUMS:
        return getattr(ENUMS[field], value.upper())
    if isinstance(value, str) and field.endswith("type"):
        return type_code(value)
    if isinstance(value, bytes):
        return np.frombuffer(value, np.uint8)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return getattr(value, "subgraph_index", value)


def set_options(operator, op_name, keywords):
    """Fields have the schema's names. Enums and types may be strings, and subgraphs Graphs.

    Strides start at 1, not at the schema's 0, which no model can use.
    """
    name = TABLE_OF.get(op_name) or TABLES.get(_plain(op_name) + "options")
    if name is None:
        assert not keywords, f"{op_name} takes no options, but got {list(keywords)}"
        return
    table = getattr(schema, name + "T")()
    fields = {_plain(field): field for field in vars(table)}
    defaults = {field: 1 for field in ("stridew", "strideh", "strided") if field in fields}
    for keyword, value in (defaults | keywords).items():
        field = _plain(keyword)
        assert field in fields, f"{name} has no {keyword}, only {list(fields.values())}"
        setattr(table, fields[field], _field_value(field, value))
    if hasattr(schema.BuiltinOptions, name):
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, name)
        operator.builtinOptions = table
    else:
        operator.builtinOptions2Type = getattr(schema.BuiltinOptions2, name)
        operator.builtinOptions2 = table
