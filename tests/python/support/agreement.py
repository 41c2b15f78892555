"""What it means for Twite to agree with an oracle."""

import zlib

import numpy as np
import pytest

from support.builder import Graph
from support.engines import TWITE

FLOAT_TOLERANCE = 1e-4


def assert_agrees(model, oracle, inputs=None, *, calls=1, engine=TWITE, **allowance):
    """Runs `model` (a Graph, bytes or a path) on Twite and on `oracle`, and compares the outputs.

    `inputs` are those of a single call. Otherwise `calls` is a list of each call's inputs or, for
    a Graph, a number of calls with its sample inputs. `allowance` is as in `assert_outputs_agree`.
    Returns Twite's outputs from the last call.
    """
    __tracebackhide__ = True
    content = oracle.content(model)
    if inputs is not None:
        calls = [inputs]
    elif isinstance(calls, int):
        assert isinstance(model, Graph), "a model file needs `inputs`, or a list of `calls`"
        rng = np.random.default_rng(zlib.crc32(content))
        calls = [model.sample_inputs(rng) for _ in range(calls)]
    expected = oracle.run_calls(content, calls)
    actual = engine.run_calls(content, calls)
    for call, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        assert_outputs_agree(ours, theirs, f"{engine} against {oracle}, call {call}", **allowance)
    return actual[-1]


def assert_outputs_agree(actual, expected, context="", *, steps=0, tolerance=None, because=None):
    """Integers must be equal, and floats within 1e-4 of the output's range, zero included.

    `steps` lets integers differ by that much, and `tolerance` replaces the 1e-4. Either needs a
    reason in `because`, such as "LiteRT rounds FULLY_CONNECTED in double precision".
    """
    __tracebackhide__ = True
    assert because or (steps == 0 and tolerance is None), "an allowance needs a `because`"
    assert len(actual) == len(expected) > 0, f"{context}: the numbers of outputs differ or are 0"
    for position, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        where = f"{context}, output {position}"
        ours, theirs = np.asarray(ours), np.asarray(theirs)
        if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
            pytest.fail(f"{where}: {ours.dtype}{ours.shape}, not {theirs.dtype}{theirs.shape}")
        wrong = _mismatches(
            ours, theirs, steps, FLOAT_TOLERANCE if tolerance is None else tolerance
        )
        if wrong.any():
            first = [tuple(index.tolist()) for index in np.argwhere(wrong)[:8]]
            examples = "".join(f"\n  at {list(i)}: {ours[i]}, not {theirs[i]}" for i in first)
            pytest.fail(f"{where}: {wrong.sum()} of {ours.dtype}{ours.shape} differ{examples}")


def _mismatches(ours, theirs, steps, tolerance):
    if theirs.dtype.kind in "fc" and not np.array_equal(ours, theirs):
        wide = np.promote_types(theirs.dtype, np.float32)
        ours, theirs = ours.astype(wide, copy=False), theirs.astype(wide, copy=False)
        finite = np.isfinite(theirs)
        parts = [theirs.real, theirs.imag] if wide.kind == "c" else [theirs]
        allowed = tolerance * max(
            float(part.max(initial=0, where=finite)) - float(part.min(initial=0, where=finite))
            for part in parts
        )
        with np.errstate(invalid="ignore", over="ignore"):
            close = (np.abs(ours - theirs) <= allowed) | (ours == theirs)
        return np.asarray(~(close | (np.isnan(ours) & np.isnan(theirs))))
    if steps:
        return np.asarray(np.abs(ours.astype(np.int64) - theirs.astype(np.int64)) > steps)
    return np.asarray(ours != theirs)


def assert_refused(model, message, inputs=None):
    """Twite must fail to load or run `model`, with an error that matches the regex `message`."""
    __tracebackhide__ = True
    with pytest.raises((ValueError, RuntimeError), match=message):
        TWITE.run(model, inputs)
