"""Random LSTM layers, in every form that a file can hold."""

from dataclasses import dataclass

import numpy as np

from support.arrays import random_array
from support.builder import Graph


def real_weights(g, rng, shape, hybrid=None, spread=1.0):
    """Float weights, or 8-bit ones if `hybrid` names their type."""
    codes = random_array(rng, "int8", shape, -127)
    scale = np.float32(rng.uniform(0.5, 1.5) * spread / 127 / np.sqrt(shape[-1]))
    if hybrid in ("int8", "uint8"):
        return g.constant(codes.view(hybrid), (scale, 0))
    return g.constant(codes * scale)


@dataclass
class Lstm:
    """`kind` is "float32", "int8" or "int16". Gates are listed as input, forget, cell, output."""

    kind: str = "float32"
    hybrid: str | None = None  # The type of 8-bit weights in a float layer.
    batch: int = 2
    steps: int = 4
    depth: int = 7
    units: int = 5
    projection: int = 0  # The number of outputs, if there is one.
    projection_bias: bool = True
    coupled: bool = False
    peepholes: bool = False
    layer_norm: bool = False
    diagonal: bool = False
    time_major: bool = False
    memory_bits: int = 11  # Fraction bits of an integer cell state.
    spread: float = 2.0  # Larger weights saturate more gates.

    @property
    def outputs(self):
        return self.projection or self.units

    def weights(self, g, rng, shape):
        if self.kind == "float32":
            return real_weights(g, rng, shape, self.hybrid, self.spread)
        return real_weights(g, rng, shape, "int8", self.spread)

    def vector(self, g, rng, size, dtype, scale):
        """Values of about 1."""
        values = rng.uniform(-1, 1, size)
        if self.kind == "float32":
            return g.constant(np.float32(values))
        return g.constant((values / scale).astype(dtype), (scale, 0))

    def gates(self, make, count=4):
        return [None if self.coupled else make(), *(make() for _ in range(count - 1))]

    def input_weights(self, g, rng, depth):
        return self.gates(lambda: self.weights(g, rng, [self.units, depth]))

    def parameters(self, g, rng, depth=None):
        """The 17 operands from the input weights to the projection's bias."""
        recurrent = [self.units] if self.diagonal else [self.units, self.outputs]
        wide = "int64" if self.kind == "int16" else "int32"
        bias_scale = 2**-22 if self.layer_norm else 2**-20 if self.kind == "int16" else 2**-12

        def peephole():
            if self.hybrid or self.kind == "float32":
                return self.weights(g, rng, [self.units])
            return self.vector(g, rng, self.units, "int16", 0.00004)

        projects = self.projection > 0
        return [
            *self.input_weights(g, rng, depth or self.depth),
            *self.gates(lambda: self.weights(g, rng, recurrent)),
            *(self.gates(peephole, 3) if self.peepholes else [None] * 3),
            *self.gates(lambda: self.vector(g, rng, self.units, wide, bias_scale)),
            self.weights(g, rng, [self.outputs, self.units]) if projects else None,
            self.vector(g, rng, self.outputs, "int32", 2**-12)
            if projects and self.projection_bias
            else None,
        ]

    def state(self, g, rng):
        quant = {"int8": (0.009, int(rng.integers(-20, 20))), "int16": (1 / 30000, 0)}.get(
            self.kind
        )
        memory = ("int16", (2.0**-self.memory_bits, 0)) if quant else ("float32", None)
        return [
            g.variable(self.kind, [self.batch, self.outputs], quant),
            g.variable(memory[0], [self.batch, self.units], memory[1]),
        ]

    def input(self, g, leading, depth=None):
        quant = {"int8": (0.02, 9), "int16": (1 / 16000, 0)}.get(self.kind)
        return g.input(self.kind, [*leading, depth or self.depth], quant)

    @property
    def leading(self):
        return [self.steps, self.batch] if self.time_major else [self.batch, self.steps]

    def graph(self, rng, op="UNIDIRECTIONAL_SEQUENCE_LSTM", intermediates=None, **options):
        """The operator LSTM takes one step. `intermediates` lists their quantisation."""
        g = Graph()
        leading = [self.batch] if op == "LSTM" else self.leading
        x = self.input(g, leading)
        parameters, state = self.parameters(g, rng), self.state(g, rng)
        norms = [None] * 4
        if self.layer_norm:
            norms = self.gates(lambda: self.vector(g, rng, self.units, "int16", 0.00021))
        if intermediates is None and self.kind != "float32":
            hidden = (0.008, 3) if self.projection else state[0].quant
            intermediates = [*((scale, 0) for scale in rng.uniform(3e-4, 6e-4, 4)), hidden]
        if op != "LSTM":
            options["time_major"] = self.time_major
        output = g.op(
            op,
            *[x, *parameters, *state, *norms],
            shape=[*leading, self.outputs],
            quant=state[0].quant,
            intermediates=[g.tensor("int8", [0], quant) for quant in intermediates or []],
            **{"fused_activation_function": "TANH"} | options,
        )
        return g.output(output)
