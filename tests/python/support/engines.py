"""Twite and its oracles, behind one interface.

TFLM is the oracle for every integer operator that it has, and LITERT_REF for the rest.
LITERT_BUILTIN has LiteRT's optimised kernels, and LITERT adds XNNPACK: both round in other ways.
"""

import numpy as np
from ai_edge_litert import interpreter as litert
from tflite_micro.python.tflite_micro import runtime as tflm

from support.builder import Graph
from support.model_file import schema


class Engine:
    name = ""

    def run(self, model, inputs=None):
        """The outputs of one call. `model` is a Graph, bytes or a path."""
        if inputs is None:
            inputs = model.sample_inputs(np.random.default_rng(0))
        return self.run_calls(model, [inputs])[0]

    def run_calls(self, model, calls):
        """Makes the calls in turn on one interpreter, and gives the outputs of each."""
        call = self.load(self.content(model))
        return [call(inputs) for inputs in calls]

    def content(self, model):
        if isinstance(model, Graph):
            return model.build()
        return model if isinstance(model, bytes) else model.read_bytes()

    def load(self, content):
        """Gives a function from a list of inputs to a list of outputs."""
        raise NotImplementedError

    def __repr__(self):
        return self.name


def caller(interpreter):
    """Drives anything with the interface of LiteRT's interpreter."""
    allocated = False

    def call(inputs):
        nonlocal allocated
        details = interpreter.get_input_details()
        for detail, value in zip(details, inputs, strict=True):
            if tuple(detail["shape"]) != np.shape(value):
                interpreter.resize_tensor_input(detail["index"], np.shape(value))
                allocated = False
        if not allocated:
            interpreter.allocate_tensors()
            allocated = True
        for detail, value in zip(details, inputs, strict=True):
            interpreter.set_tensor(detail["index"], value)
        interpreter.invoke()
        return [_read(interpreter, detail) for detail in interpreter.get_output_details()]

    return call


def _read(interpreter, detail):
    if 0 in detail["shape"]:  # LiteRT cannot read a tensor that has no memory.
        return np.empty(
            detail["shape"], object if detail["dtype"] is np.bytes_ else detail["dtype"]
        )
    return np.asarray(interpreter.get_tensor(detail["index"]))


class Twite(Engine):
    def __init__(self, num_threads=1, backend=None):
        self.name = f"Twite(num_threads={num_threads}, backend={backend})"
        self.options = {"num_threads": num_threads, "backend": backend}

    def load(self, content):
        import twite  # The builder and the oracles also serve scripts that run before a build.

        return caller(twite.Interpreter(model_content=content, **self.options))


class LiteRt(Engine):
    def __init__(self, resolver):
        self.name = f"LiteRT({resolver.name})"
        self.resolver = resolver

    def load(self, content):
        return caller(
            litert.Interpreter(model_content=content, experimental_op_resolver_type=self.resolver)
        )


class Tflm(Engine):
    name = "TFLM"

    def content(self, model):
        if isinstance(model, Graph):
            model.infer_shapes()
        return super().content(model)

    def load(self, content):
        interpreter = tflm.Interpreter.from_bytes(content, arena_size=64 << 20)
        output_count = schema.Model.GetRootAs(content).Subgraphs(0).OutputsLength()

        def call(inputs):
            for position, value in enumerate(inputs):
                interpreter.set_input(value, position)
            interpreter.invoke()
            return [np.array(interpreter.get_output(i)) for i in range(output_count)]

        return call


TWITE = Twite()
TFLM = Tflm()
LITERT_REF = LiteRt(litert.OpResolverType.BUILTIN_REF)
LITERT_BUILTIN = LiteRt(litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
LITERT = LiteRt(litert.OpResolverType.AUTO)
