"""Every tensor inside the convolutional models agrees with the oracle, integers bit for bit.

Outputs alone would prove little, since a saturated softmax hides errors.
"""

from functools import cache

import numpy as np
import pytest
from support import assert_outputs_agree, unpack
from support.model_file import with_extra_outputs
from support.shared_models import CONVOLUTIONAL_MODELS, read_model, sample_calls

import twite

# Each copy of a model exposes tensors this far apart, so the layers between them still fuse.
STRIDE = 7


class Reference:
    """A real input if there is one, and the oracle's value of every operator's result."""

    def __init__(self, name):
        self.content = read_model(name)
        [[self.input]] = sample_calls(name, 1)
        subgraph = unpack(self.content).subgraphs[0]
        self.outputs = list(subgraph.outputs)
        results = [tensor for op in subgraph.operators for tensor in op.outputs]
        self.inner = [tensor for tensor in results if tensor not in self.outputs]
        values = CONVOLUTIONAL_MODELS[name].run(
            with_extra_outputs(self.content, self.inner), [self.input]
        )
        self.values = dict(zip(self.outputs + self.inner, values, strict=True))

    def check(self, engine, exposed):
        actual = engine.run(with_extra_outputs(self.content, exposed), [self.input])
        by_tensor = dict(zip(self.outputs + exposed, actual, strict=True))
        for tensor in exposed + self.outputs:
            context = f"{engine}, tensor {tensor}"
            assert_outputs_agree([by_tensor[tensor]], [self.values[tensor]], context)


reference = cache(Reference)


@pytest.mark.parametrize("name", CONVOLUTIONAL_MODELS)
def test_logits_with_every_thread_count(name, target):
    model = reference(name)
    for threads in (1, 2, 3):
        model.check(target(threads), model.inner[-1:])


@pytest.mark.parametrize("name", CONVOLUTIONAL_MODELS)
def test_inner_tensors(name, target):
    model = reference(name)
    for first in range(STRIDE):
        model.check(target(1 + first % 3), model.inner[first::STRIDE])


@pytest.mark.parametrize("name", CONVOLUTIONAL_MODELS)
def test_a_run_leaves_its_input_and_can_be_repeated(name):
    model = reference(name)
    interpreter = twite.Interpreter(model_content=model.content)
    interpreter.allocate_tensors()
    source = interpreter.get_input_details()[0]["index"]
    interpreter.set_tensor(source, model.input)
    for _ in range(2):
        interpreter.invoke()
        assert np.array_equal(interpreter.get_tensor(source), model.input)
        for tensor in model.outputs:
            assert_outputs_agree([interpreter.get_tensor(tensor)], [model.values[tensor]])
