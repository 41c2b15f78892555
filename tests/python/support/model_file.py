"""Converts between a .tflite file and the editable objects of LiteRT's schema."""

import struct

import flatbuffers
from ai_edge_litert import schema_py_generated as schema

OUTPUTS_SLOT = 8


def unpack(content):
    return schema.ModelT.InitFromPackedBuf(content, 0)


def pack(model):
    builder = flatbuffers.Builder(1024)
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def with_extra_outputs(content, tensors):
    """A copy whose main subgraph also outputs `tensors`. Far quicker than unpacking it."""
    subgraph = schema.Model.GetRootAs(content).Subgraphs(0)
    outputs = [*subgraph.OutputsAsNumpy(), *tensors]
    field = subgraph._tab.Pos + subgraph._tab.Offset(OUTPUTS_SLOT)
    copy = bytearray(content) + bytes(-len(content) % 4)
    struct.pack_into("<I", copy, field, len(copy) - field)
    return bytes(copy) + struct.pack(f"<{len(outputs) + 1}i", len(outputs), *outputs)
