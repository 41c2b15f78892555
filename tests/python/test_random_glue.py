"""The rewrites and fusions in combination, in loops and branches, and beside state and outputs.

The reference is Twite's own scalar code, which has none of them and is tested against the oracles.
"""

import numpy as np
import pytest
from support import Graph, Twite, assert_outputs_agree, random_array
from support.engines import caller
from support.glue import RandomGlue

import twite

# Of the largest output. A hybrid layer turns a difference of one bit into a whole step.
TOLERANCES = {"int8": 0, "float32": 1e-3, "hybrid": 5e-2}


def check(kind, seeds, monkeypatch):
    context, users = twite.Context(), []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        g = RandomGlue(rng, kind).generate()
        content, calls = g.build(), [g.sample_inputs(rng) for _ in range(2)]
        with monkeypatch.context() as patch:
            patch.setenv("TWITE_ISA", "scalar")
            expected = Twite().run_calls(content, calls)
        alone = Twite().run_calls(content, calls)
        users.append(twite.Interpreter(model_content=content, num_threads=2, context=context))
        shared = list(map(caller(users[-1]), calls))
        for ours, threaded, theirs in zip(alone, shared, expected, strict=True):
            for y, same, reference in zip(ours, threaded, theirs, strict=True):
                assert np.array_equal(y, same, equal_nan=True), f"seed {seed}"
                allowed = TOLERANCES[kind] * max(1, np.abs(reference.astype("float32")).max())
                np.testing.assert_allclose(y, reference, 0, allowed, err_msg=f"seed {seed}")


@pytest.mark.parametrize("kind", TOLERANCES)
def test_random_glue(kind, monkeypatch):
    check(kind, range(100), monkeypatch)


@pytest.mark.slow
@pytest.mark.parametrize("kind", TOLERANCES)
def test_much_more_random_glue(kind, monkeypatch):
    check(kind, range(100, 1000), monkeypatch)


@pytest.mark.parametrize("shape", [(192, 8, 4), (384, 4, 6), (400, 11, 3)])
def test_a_mean_does_not_depend_on_where_its_input_ends(rng, isa, shape):
    def centred(x, threads):
        g = Graph()
        value = g.input(x)
        return Twite(threads).run(
            g.output(g.op("SUB", value, g.op("MEAN", value, [1], keep_dims=True)))
        )

    x = random_array(rng, "float32", shape)
    [whole] = centred(x, 1)
    assert_outputs_agree(centred(x, 2), [whole], tolerance=0, because="threads change no bit")
    for rows in range(1, 6):
        assert np.array_equal(centred(x[:rows], 1)[0], whole[:rows])
