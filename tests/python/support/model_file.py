"""Converts between a .tflite file and the editable objects of LiteRT's schema."""

import flatbuffers
from ai_edge_litert import schema_py_generated as schema


def unpack(content):
    return schema.ModelT.InitFromPackedBuf(content, 0)


def pack(model):
    builder = flatbuffers.Builder(1024)
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
