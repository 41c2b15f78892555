"""A model's futures, registered buffers and fences."""

import asyncio
import concurrent.futures
import gc
import mmap
import os
import select
import weakref

import numpy as np
import pytest
from support import Graph, random_array
from support.small_models import DEMO_PATH, accumulator, doubler, endless_loop

import twite

X = np.arange(6, dtype=np.float32).reshape(2, 3)
ONES = np.ones(2, np.float32)
PATIENCE = 60


@pytest.fixture
def fence():
    """Makes eventfds."""
    made = []
    yield lambda: made.append(os.eventfd(0)) or made[-1]
    for descriptor in made:
        os.close(descriptor)


def signalled(descriptor, timeout=0):
    return bool(select.select([descriptor], [], [], timeout)[0])


def test_futures_are_standard_and_can_be_awaited():
    model = twite.load(doubler())
    futures = {model.submit(x=np.full((n, 3), n, np.float32)): n for n in range(20)}
    for future in concurrent.futures.as_completed(futures, PATIENCE):
        assert future.result()[0].tolist() == [[2 * futures[future]] * 3] * futures[future]

    async def main():
        return await asyncio.gather(model.submit(X), model.submit(-X))

    np.testing.assert_equal([outputs[0] for outputs in asyncio.run(main())], [2 * X, -2 * X])


@pytest.mark.parametrize("rows", [0, 1, 5])
def test_futures_give_what_calls_do(rng, rows):
    model = twite.load(DEMO_PATH, shapes={0: (1, 8, 8, 1)}).with_outputs(features=3)
    batches = list(random_array(rng, "int8", [12, rows, 8, 8, 1]))
    np.testing.assert_equal(list(model.map(batches)), list(map(model, batches)))


def test_strings():
    g = Graph()
    model = twite.load(g.output(g.op("GATHER", g.input("string", [2]), [1])).build())
    assert model.submit(["a", "b"]).result(PATIENCE)[0].tolist() == [b"b"]


def test_map_reads_only_a_little_ahead():
    source = iter([X] * 100)
    results = twite.load(doubler(), concurrency=2).map(source)
    assert np.array_equal(next(results)[0], 2 * X)
    assert len(list(source)) == 95


def test_a_failure_is_in_the_future():
    g = Graph()
    model = twite.load(
        g.output(g.op("GATHER", ONES, g.input("int32", [1]), dtype="float32")).build()
    )
    for bad in [[9], [0, 9, 0]]:
        with pytest.raises(RuntimeError, match="GATHER"):
            model.submit(bad).result(PATIENCE)
    with pytest.raises(TypeError):
        model.submit([0.5])
    assert model.submit([1]).result(PATIENCE)[0].tolist() == [1]


def test_calls_and_tasks_use_the_state_in_order():
    model = twite.load(accumulator())
    read = model.signatures["read"]
    for round in range(50):
        model.submit(ONES)
        middle = read.submit(ONES)
        assert not model.submit(ONES).cancel()
        assert model(ONES)["total"][0] == 3 * round + 3
        assert middle.result(PATIENCE)["total"][0] == 3 * round + 2


def test_state_that_the_file_does_not_declare():
    g = Graph()
    x = g.input("int16", [2], shape_signature=[-1])
    g.output(g.custom("SignalDelay", x, options={"delay_length": 2}, shape=[2]))
    model = twite.load(g.build())
    assert model.submit([1, 2]).result(PATIENCE)[0].tolist() == [0, 0]
    assert model([3, 4])[0].tolist() == [1, 2]


def test_cancelling_ends_a_loop():
    model = twite.load(endless_loop(), concurrency=1)

    async def main():
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(model.submit([1]), 0.02)
        return await asyncio.wait_for(model.submit([-3]), PATIENCE)

    assert asyncio.run(main())[0].tolist() == [-3]


def test_a_task_keeps_what_it_uses_only_until_it_ends(fence):
    start, x = fence(), X.copy()
    alive = weakref.ref(x)
    future = twite.load(doubler()).schedule([x], after=[start])
    del x
    gc.collect()
    assert alive() is not None
    os.eventfd_write(start, 1)
    result = future.result(PATIENCE)[0]
    twite.load(doubler()).submit(X).result(PATIENCE)  # By now the first is long forgotten.
    assert alive() is None
    assert np.array_equal(result, 2 * X)


def test_fences_chain_two_models_through_shared_memory(fence):
    first, second = (twite.load(doubler(), shapes={0: X.shape}) for _ in range(2))
    size, alignment = first.buffer_needs(first.inputs[0])
    assert (size, 64 % alignment) == (X.nbytes, 0)
    start, middle, end = fence(), fence(), fence()
    result = np.zeros_like(X)
    with open(os.memfd_create("pool"), "r+b") as file:
        file.truncate(128)
        memory = mmap.mmap(file.fileno(), 128)
        pools = first.register(file), second.register(file)
    source, between = pools[0].slice(0, size), pools[0].slice(64, size)
    last = second.schedule([pools[1].slice(64, size)], {0: result}, after=[middle], signal=[end])
    first.schedule({"x": source}, {0: between}, after=[start], signal=[middle])
    assert not signalled(end, 0.01)
    with pytest.raises(ValueError):
        source.close()
    memory[:size] = X.tobytes()
    os.eventfd_write(start, 1)
    assert signalled(end, PATIENCE)
    assert np.array_equal(result, 4 * X)
    assert last.result(PATIENCE)[0] is result


def test_bad_buffers():
    model, other = (twite.load(doubler(), shapes={0: X.shape}) for _ in range(2))
    with model.register(X.copy()) as closed:
        assert np.array_equal(model.schedule([closed]).result(PATIENCE)[0], 2 * X)
    for bad_call, message in [
        (lambda: model.schedule([closed]), "closed"),
        (lambda: model.schedule([other.register(X.copy())]), "another model"),
        (lambda: model.schedule([model.register(bytearray(8))]), "bytes"),
        (lambda: model.register(bytearray(8)).slice(4, 8), None),
        (lambda: model.register(b"constant"), "writable"),
        (lambda: model.schedule([X], {0: np.zeros((3, 2), np.float32).T}), "contiguous"),
        (lambda: model.schedule([X], {0: np.zeros(2, np.float32)}), "bytes"),
        (lambda: model.schedule([X], after=[-1]), "descriptor"),
    ]:
        with pytest.raises(ValueError, match=message):
            bad_call()
