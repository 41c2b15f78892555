"""The least time that one core could take over a model: to multiply, or to read the weights."""

from __future__ import annotations

import timeit
from functools import cache
from pathlib import Path

from ai_edge_litert import schema_py_generated as schema

import twite

# These read only a few rows of their table.
LOOKUPS = {schema.BuiltinOperator.GATHER, schema.BuiltinOperator.EMBEDDING_LOOKUP}


def roofline_seconds(interpreter: twite.Interpreter, path: Path) -> float:
    return max(multiply_seconds(interpreter), read_seconds(weight_bytes(path)))


@cache
def multiply_peaks() -> tuple[float, float]:
    """The best of many tries, as a busy moment would lower a peak and flatter every model."""
    integer, floating = zip(*(twite.measure_multiply_peak() for _ in range(100)), strict=True)
    return max(integer), max(floating)


def multiply_seconds(interpreter: twite.Interpreter) -> float:
    """Of the model as written, though the compiler may remove some of the work."""
    plan = interpreter._get_plan_details()
    work = [(step["multiply_accumulates"], step["integer"]) for step in plan["steps"]]
    total = sum(count for count, _ in work)
    integer_peak, float_peak = multiply_peaks()
    if total == 0 or integer_peak == 0:
        return 0
    planned = sum(count / (integer_peak if integer else float_peak) for count, integer in work)
    return float(planned * plan["multiply_accumulates"] / total)


def weight_bytes(path: Path) -> int:
    """The main subgraph's constants as the file stores them, but for tables that are looked up."""
    model = schema.Model.GetRootAs(path.read_bytes())
    subgraph = model.Subgraphs(0)
    read: set[int] = set()
    tables: set[int] = set()
    for op in map(subgraph.Operators, range(subgraph.OperatorsLength())):
        code = model.OperatorCodes(op.OpcodeIndex())
        inputs = {op.Inputs(i) for i in range(op.InputsLength())} - {-1}
        is_lookup = max(code.BuiltinCode(), code.DeprecatedBuiltinCode()) in LOOKUPS
        (tables if is_lookup else read).update(subgraph.Tensors(i).Buffer() for i in inputs)
    buffers = map(model.Buffers, read - tables)
    return sum(buffer.DataLength() or buffer.Size() for buffer in buffers)


def read_seconds(size: int) -> float:
    """From whichever cache holds that much. The search is libc's, which streams whole vectors."""

    def search(count: int) -> float:
        memory = b"\x01" * count
        calls = max(1, (1 << 22) // max(count, 1 << 14))
        return min(timeit.repeat(lambda: 0 in memory, number=calls, repeat=50)) / calls

    return max(search(size) - search(0), 0)
