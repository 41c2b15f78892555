"""Writes the fuzzers' first inputs: seeds.py FOLDER.

The models are those that the Python tests build. The tests run with their checks replaced by a
function that saves the model, so no engine runs and their verdicts mean nothing.
"""

import collections
import contextlib
import hashlib
import io
import json
import subprocess
import sys
import tempfile
import types
import zipfile
from pathlib import Path

import flatbuffers
import numpy as np
import pytest
from flatbuffers import flexbuffers

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests" / "python"))

import support  # noqa: E402
from support.tensors import as_array, encode  # noqa: E402

MAX_BYTES = 24_000
MODELS_OF_A_KIND = 2
TESTS = ["ops", "test_hostile_models.py", "test_interpreter_state.py", "test_pruning.py"]
TESTS += ["test_peer_faults.py", "test_random_networks.py", "test_tuned_convolution.py"]
TESTS += ["test_few_rows.py", "test_fused_convolution.py", "test_pointwise.py", "test_rewrites.py"]
TESTS += ["test_unused_work.py", "test_winograd.py"]


def save(folder, content):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / hashlib.sha1(content).hexdigest()).write_bytes(content)


class ModelCollector:
    """A pytest plugin. Of the models with the same operators and types, it keeps a few."""

    def __init__(self, folder):
        self.folder = folder
        self.kinds = collections.Counter()
        sys.modules["twite"] = types.SimpleNamespace(instruction_set=lambda: "scalar")
        support.assert_agrees = lambda model, _, inputs=None, **__: self.keep(model, inputs)
        support.assert_refused = lambda model, _, inputs=None: self.keep(model, inputs)
        support.Engine.run_calls = lambda _, model, calls: self.keep(model, calls[0])

    def keep(self, graph, inputs):
        if not isinstance(graph, support.Graph):
            return
        kind = (
            *((code.builtinCode, code.customCode) for code in graph.model.operatorCodes),
            *((t.dtype, t.table.buffer > 0, len(t.shape or []) // 4) for t in graph.tensors[:30]),
            self.test,
        )
        sizes = [len(buffer.data) for buffer in graph.model.buffers if buffer.data is not None]
        if sum(sizes) > MAX_BYTES or self.kinds[kind] == MODELS_OF_A_KIND:
            return
        self.kinds[kind] += 1
        # The fuzzer feeds an input the data that it has in the file: sizes and indices that work.
        for position, tensor in enumerate(graph.inputs):
            data = tensor.data if inputs is None else as_array(inputs[position])
            if data is not None and tensor.dtype in ("int32", "int64") and 0 < data.size < 256:
                content = np.frombuffer(encode(data, tensor.dtype), np.uint8)
                tensor.table.buffer = len(graph.model.buffers)
                graph.model.buffers.append(support.schema.BufferT(data=content))
        save(self.folder, graph.build())

    def pytest_runtest_setup(self, item):
        self.test = item.originalname


def write_models(folder):
    paths = [str(ROOT / "tests" / "python" / name) for name in TESTS]
    options = [
        "--tb=no",
        "--continue-on-collection-errors",
        "--assert=plain",
        "-p",
        "no:cacheprovider",
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        pytest.main([*options, *paths], plugins=[ModelCollector(folder)])


def write_external_weights(folder):
    for name in ("weights.bin", "missing.bin"):
        g = support.Graph()
        g.output(g.tensor("float32", [2]))
        g.tensors[0].table.externalBuffer = 1
        g.model.externalBufferGroups = [support.schema.ExternalBufferGroupT(name)]
        g.model.externalBuffers = [support.schema.ExternalBufferT(1, 0, 4, 8, "unpacked")]
        save(folder, g.build())


def is_worth_packing(content):
    """Whether the model is small, and has weights. The fuzzer packs it."""
    buffers = support.unpack(content).buffers
    return len(content) < 4000 and any(b.data is not None and len(b.data) > 64 for b in buffers)


def flatbuffer(schema, root, fields):
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "table.json").write_text(json.dumps(fields))
        command = [
            "flatc",
            "--binary",
            "--root-type",
            f"twite.io.{root}",
            ROOT / "src" / "io" / schema,
        ]
        subprocess.run([*command, "table.json"], cwd=scratch, check=True)
        return Path(scratch, "table.bin").read_bytes()


def write_edge_tpu_packages(folder):
    layer = {"name": "h", "bytes": 8, "height": 1, "depth": 8, "quantization": {"scale": 0.5}}
    executable = {
        "name": "n",
        "batch_size": 1,
        "caching_token": 7,
        "bitstreams": [{"bits": [1, 2], "patches": [{"address": {"layer": "h"}}]}],
        "hints": {"hints": [{"kind_type": "Transfer", "kind": {"bytes": 8}}]},
        "inputs": [layer],
        "outputs": [layer | {"name": "h_variable_output", "element": 8}],
    }
    for roles in ([0], [1, 2], [0, 1, 2]):
        builder = flatbuffers.Builder()
        tables = [
            flatbuffer("edgetpu.fbs", "coral.Executable", executable | {"role": r}) for r in roles
        ]
        strings = [builder.CreateString(table) for table in tables]
        builder.StartVector(4, len(strings), 4)
        for string in strings:
            builder.PrependUOffsetTRelative(string)
        vector = builder.EndVector()
        builder.StartObject(1)
        builder.PrependUOffsetTRelativeSlot(0, vector, 0)
        builder.Finish(builder.EndObject())
        package = {"min_runtime_version": 14, "executables": list(builder.Output())}
        options = {"4": flatbuffer("edgetpu.fbs", "coral.Package", package), "7": []}
        save(folder, bytes(flexbuffers.Dumps(options)))


def write_metadata(folder):
    image = {
        "description": "pixels",
        "content": {"kind_type": "AudioContent", "kind": {"sample_rate": 16000}},
        "steps": [{"kind_type": "Normalization", "kind": {"mean": [1], "deviation": [2, 3, 4]}}],
    }
    scores = {"files": [{"name": "labels.txt", "role": "AxisLabels"}]}
    metadata = {"name": "n", "author": "a", "subgraphs": [{"inputs": [image], "outputs": [scores]}]}
    entry = np.frombuffer(flatbuffer("metadata.fbs", "schema.Model", metadata), np.uint8)
    g = support.Graph()
    g.output(g.input("float32", [2]))
    g.model.buffers.append(support.schema.BufferT(data=entry))
    g.model.metadata = [support.schema.MetadataT("TFLITE_METADATA", 1)]
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        file = io.BytesIO(g.build())
        with zipfile.ZipFile(file, "a", method) as archive:
            archive.writestr("labels.txt", "cat\ndog\n" * 4)
        save(folder, file.getvalue())


def write_arrays(folder):
    for dtype in ["<f2", ">f4", "i1", ">u8", "?", ">c8", "S3", ">U2"]:
        for order in "CF":
            file = io.BytesIO()
            np.save(file, np.arange(6).reshape(2, 3).astype(dtype, order=order))
            save(folder, file.getvalue())


def write_labels(folder):
    for text in ["cat\r\ndog\n\n", '0: "a, b"\n1: caf\u00e9\n', "1,one;\n2,two\n"]:
        for encoding in ["utf-8-sig", "utf-16"]:
            save(folder, text.encode(encoding))


WRITERS = {
    "metadata": write_metadata,
    "edgetpu": write_edge_tpu_packages,
    "npy": write_arrays,
    "labels": write_labels,
}

if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    for name, write in WRITERS.items():
        write(corpus / name)
    write_models(corpus / "model")
    write_external_weights(corpus / "model")
    for model in (corpus / "model").iterdir():
        if is_worth_packing(model.read_bytes()):
            save(corpus / "package", model.read_bytes())
