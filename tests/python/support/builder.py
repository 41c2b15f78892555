"""Builds a .tflite model, one operator at a time."""

import contextlib
from dataclasses import dataclass

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from flatbuffers import flexbuffers

from support.arrays import random_array
from support.model_file import pack, schema
from support.options import set_options
from support.tensors import as_array, encode, quantization_table, sparsify, type_code, type_name

INHERIT = object()
OLDEST_VERSION = {"BROADCAST_TO": 2}


@dataclass(eq=False)
class Tensor:
    index: int
    dtype: str
    shape: list | None  # None if it is left to be inferred.
    quant: object
    table: schema.TensorT  # For fields that the builder has no argument for.
    data: np.ndarray | None = None


class Graph:
    """One subgraph. `Graph()` starts a model, and `subgraph()` adds another to the same model.

    Types are NumPy's names, or "string", "int4", "resource" and so on. `quant` is
    `(scale, zero_point)`, `(scales, zero_points, axis)` or a `schema.QuantizationParametersT`.
    """

    def __init__(self, name="main", model=None):
        self.model = model or schema.ModelT(
            version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()], signatureDefs=[]
        )
        self.subgraph_index = len(self.model.subgraphs)
        self.table = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[], name=name)
        self.model.subgraphs.append(self.table)
        self.tensors = []
        self.inputs = []
        self.outputs = []

    def subgraph(self, name=None):
        return Graph(name or f"subgraph{len(self.model.subgraphs)}", self.model)

    def tensor(self, dtype, shape=None, quant=None, *, name=None, shape_signature=None):
        """A tensor with no data: an operator's output or intermediate."""
        index = len(self.tensors)
        shape = None if shape is None else [int(extent) for extent in shape]
        table = schema.TensorT(
            shape=shape,
            type=type_code(dtype),
            name=f"t{index}" if name is None else name,
            quantization=quantization_table(quant),
            shapeSignature=shape_signature,
            hasRank=shape is not None,
        )
        self.table.tensors.append(table)
        self.tensors.append(Tensor(index, type_name(dtype), shape, quant, table))
        return self.tensors[-1]

    def input(self, dtype_or_data, shape=None, quant=None, **details):
        """`input(dtype, shape, quant)` is fed random data, and `input(array, quant=q)` that array.

        `details` are `name` and `shape_signature`.
        """
        if shape is None:
            data = as_array(dtype_or_data)
            tensor = self.tensor(data.dtype, data.shape, quant, **details)
            tensor.data = data
        else:
            tensor = self.tensor(dtype_or_data, shape, quant, **details)
        self.inputs.append(tensor)
        self.table.inputs.append(tensor.index)
        return tensor

    def constant(self, value, quant=None, *, dtype=None, name=None, sparse_block=None):
        """`dtype="int4"` packs the values. `sparse_block=(1, 4)` stores only non-zero blocks."""
        data = as_array(value) if dtype is None else np.asarray(value)
        tensor = self.tensor(dtype or data.dtype, data.shape, quant, name=name)
        tensor.data = data
        if sparse_block is not None:
            data, tensor.table.sparsity = sparsify(data, sparse_block)
        tensor.table.buffer = len(self.model.buffers)
        content = np.frombuffer(encode(data, tensor.dtype), np.uint8)
        self.model.buffers.append(schema.BufferT(data=content))
        return tensor

    def variable(self, dtype, shape, quant=None, *, name=None):
        """State that an operator keeps between calls, such as an LSTM's cell."""
        tensor = self.tensor(dtype, shape, quant, name=name)
        tensor.table.isVariable = True
        return tensor

    def op(
        self,
        op_name,
        /,
        *inputs,
        dtype=None,
        shape=None,
        quant=INHERIT,
        outputs=None,
        intermediates=(),
        op_version=None,
        **options,
    ):
        """Adds a built-in operator, and returns its output, or a list if `outputs` is given.

        An input is a Tensor, None if absent, or data for a constant. The output has the type and
        quantisation of the first input that is not a constant, unless `dtype` or `quant` says
        otherwise. `outputs` is a number of such tensors, or a list of tensors from `tensor()`.
        The other keywords are the fields of the operator's options: `padding="SAME"`.
        """
        code = getattr(schema.BuiltinOperator, op_name)
        operator = self._add_operator(code, None, op_version or OLDEST_VERSION.get(op_name, 1))
        operator.intermediates = [tensor.index for tensor in intermediates] or None
        set_options(operator, op_name, options)
        return self._connect(operator, inputs, dtype, shape, quant, outputs)

    def custom(
        self, op_name, /, *inputs, options=None, dtype=None, shape=None, quant=INHERIT, outputs=None
    ):
        """Like `op`. `options` is raw bytes, or a dict to store as a FlexBuffer."""
        operator = self._add_operator(schema.BuiltinOperator.CUSTOM, op_name, 1)
        if options is not None:
            content = flexbuffers.Dumps(options) if isinstance(options, dict) else options
            operator.customOptions = np.frombuffer(content, np.uint8)
        return self._connect(operator, inputs, dtype, shape, quant, outputs)

    def output(self, *tensors):
        self.outputs += tensors
        self.table.outputs += [tensor.index for tensor in tensors]
        return self

    def signature(self, key, inputs, outputs):
        """Makes this subgraph an entry point. `inputs` and `outputs` map names to tensors."""

        def ports(tensors):
            return [schema.TensorMapT(name, tensor.index) for name, tensor in tensors.items()]

        self.model.signatureDefs.append(
            schema.SignatureDefT(ports(inputs), ports(outputs), key, self.subgraph_index)
        )

    def sample_inputs(self, rng):
        return [
            random_array(rng, tensor.dtype, tensor.shape) if tensor.data is None else tensor.data
            for tensor in self.inputs
        ]

    def build(self):
        """The file's bytes. Tensors that were given no shape have none."""
        return pack(self.model)

    def infer_shapes(self):
        """Stores the missing shapes as LiteRT finds them, since TFLite Micro infers none."""
        unknown = [tensor for tensor in self.tensors if tensor.shape is None]
        if not unknown:
            return
        # LiteRT lacks some operators. Their outputs need a `shape` for TFLite Micro.
        with contextlib.suppress(ValueError, RuntimeError):
            litert = Interpreter(
                model_content=self.build(),
                experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
            )
            litert.allocate_tensors()
            for tensor in unknown:
                details = litert._get_tensor_details(tensor.index, self.subgraph_index)
                tensor.shape = tensor.table.shape = details["shape"].tolist()

    def _add_operator(self, code, custom_name, version):
        legacy_code = min(code, schema.BuiltinOperator.PLACEHOLDER_FOR_GREATER_OP_CODES)
        entry = schema.OperatorCodeT(legacy_code, custom_name, version, code)
        known = [vars(other) for other in self.model.operatorCodes]
        if vars(entry) not in known:
            self.model.operatorCodes.append(entry)
            known.append(vars(entry))
        self.table.operators.append(schema.OperatorT(opcodeIndex=known.index(vars(entry))))
        return self.table.operators[-1]

    def _connect(self, operator, inputs, dtype, shape, quant, outputs):
        inputs = [x if x is None or isinstance(x, Tensor) else self.constant(x) for x in inputs]
        operator.inputs = [-1 if tensor is None else tensor.index for tensor in inputs]
        results = outputs
        if outputs is None or isinstance(outputs, int):
            constants_last = sorted(filter(None, inputs), key=lambda x: x.table.buffer != 0)
            like = constants_last[0] if constants_last else None
            dtype = type_name(dtype or (like.dtype if like else "float32"))
            if quant is INHERIT:
                quant = like.quant if like and like.dtype == dtype else None
            count = 1 if outputs is None else outputs
            results = [self.tensor(dtype, shape, quant) for _ in range(count)]
        operator.outputs = [tensor.index for tensor in results]
        return results[0] if outputs is None else results
