"""The engines under test. Each is loaded into a function that does the same work: it takes the
caller's arrays, runs the model and gives new arrays."""

from __future__ import annotations

import struct
import sys
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import interpreter as litert
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

import twite

# OpenVINO's converter, which is not needed here, sends usage reports when it is imported.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
import openvino  # noqa: E402

Arrays = list[NDArray[Any]]
Inference = Callable[[], Arrays | twite.Outputs]
Loader = Callable[[Path, int, Arrays], Inference]

QUANTIZED_DIMENSION_SLOT = 16


def load_twite(path: Path, threads: int, inputs: Arrays) -> Inference:
    shapes: dict[str | int, Any] = {i: x.shape for i, x in enumerate(inputs)}
    return partial(twite.load(path, num_threads=threads, shapes=shapes), *inputs)


def load_interpreter(kind: Any, path: Path, threads: int, inputs: Arrays) -> Inference:
    interpreter = kind(model_path=str(path), num_threads=threads)
    interpreter.allocate_tensors()
    feeds = [(d["index"], x) for d, x in zip(interpreter.get_input_details(), inputs, strict=True)]
    outputs = [details["index"] for details in interpreter.get_output_details()]

    def infer() -> Arrays:
        for index, value in feeds:
            interpreter.set_tensor(index, value)
        interpreter.invoke()
        results = []
        for index in outputs:
            results.append(interpreter.get_tensor(index))
        return results

    return infer


def load_openvino(core: Any, path: Path, threads: int, inputs: Arrays) -> Inference:
    model = core.read_model(path)
    # With a free dimension, it would run on an empty tensor.
    model.reshape({i: openvino.PartialShape(list(x.shape)) for i, x in enumerate(inputs)})
    settings = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "NUM_STREAMS": 1,
    }
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    feeds = [(tensor.data, x) for tensor, x in zip(request.input_tensors, inputs, strict=True)]
    # The native method copies the outputs, and spares it some microseconds of Python.
    run = super(openvino.InferRequest, request).infer

    def infer() -> Arrays:
        for memory, value in feeds:
            memory[...] = value
        return list(run({}, False, False).values())

    return infer


def load_onnx_runtime(twin: Path, _path: Path, threads: int, inputs: Arrays) -> Inference:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(twin, options, ["CPUExecutionProvider"])
    feeds = {port.name: x for port, x in zip(session.get_inputs(), inputs, strict=True)}
    return partial(session.run, None, feeds)


def load_ncnn(twin: Path, _path: Path, threads: int, inputs: Arrays) -> Inference:
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = threads
    for lossy in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage"):
        setattr(net.opt, f"use_{lossy}", False)
    if net.load_param(str(twin)) != 0 or net.load_model(str(twin.with_suffix(".bin"))) != 0:
        raise ValueError(f"cannot load {twin.name}")

    def infer() -> Arrays:
        extractor = net.create_extractor()
        for name, x in zip(net.input_names(), inputs, strict=True):
            extractor.input(name, ncnn.Mat(x[0]))  # It has no batch axis.
        return [np.array(extractor.extract(name)[1]) for name in net.output_names()]

    return infer


# These run a twin of the model, if one lies beside it with this suffix.
TWINS = {"ONNX Runtime": (".onnx", load_onnx_runtime), "ncnn": (".ncnn.param", load_ncnn)}


def twin_loaders(path: Path) -> dict[str, Loader]:
    twins = {name: (path.with_suffix(suffix), load) for name, (suffix, load) in TWINS.items()}
    return {name: partial(load, twin) for name, (twin, load) in twins.items() if twin.exists()}


def loaders(path: Path) -> dict[str, Loader]:
    """By name, with Twite first."""
    core = openvino.Core()
    core.get_versions("CPU")  # Loads the plugin, so that no model's load time includes it.
    return {
        "Twite": load_twite,
        "LiteRT": partial(load_interpreter, litert.Interpreter),
        "OpenVINO": partial(load_openvino, core),
        **twin_loaders(path),
    }


def versions() -> dict[str, str]:
    return {
        "Twite": f"{twite.__version__} ({twite.instruction_set()})",
        "LiteRT": version("ai-edge-litert"),
        "OpenVINO": version("openvino"),
    }


def mend_for_peers(content: bytes) -> bytes:
    """Old converters left a filter's quantised axis on its 1-D bias, which the peers refuse."""
    mended = bytearray(content)
    model = schema.Model.GetRootAs(mended)
    for subgraph in map(model.Subgraphs, range(model.SubgraphsLength())):
        for tensor in map(subgraph.Tensors, range(subgraph.TensorsLength())):
            quantization = tensor.Quantization()
            if tensor.ShapeLength() == 1 and quantization and quantization.QuantizedDimension():
                table = quantization._tab
                struct.pack_into(
                    "<i", mended, table.Pos + table.Offset(QUANTIZED_DIMENSION_SLOT), 0
                )
    return bytes(mended)


def make_inputs(interpreter: twite.Interpreter) -> Arrays:
    """Random data in the file's shapes. Wide integers are indices or counts, so they are 1."""
    rng = np.random.default_rng(0)
    inputs = []
    for details in interpreter.get_input_details():
        dtype, shape = np.dtype(details["dtype"]), details["shape"]
        values: NDArray[Any]
        if dtype.kind in "iu" and dtype.itemsize <= 2:
            values = rng.integers(0, 1 << 16, shape)
        else:
            values = rng.random(shape) if dtype.kind == "f" else np.ones(shape, int)
        inputs.append(np.asarray(values).astype(dtype))
    return inputs
