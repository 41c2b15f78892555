"""Models that ask for too much, given to a process that has little memory and time."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from support import Graph
from support.control_flow import add_loop, doubled
from support.paths import BUILD_DIR


def confine():
    resource.setrlimit(resource.RLIMIT_AS, (768 << 20, 768 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def calls(depth, width):
    """Each subgraph calls the next `width` times."""
    graphs = [Graph()]
    graphs += [graphs[0].subgraph() for _ in range(depth - 1)]
    for g in graphs:
        x = g.input("float32", [1])
        for _ in range(width if g is not graphs[-1] else 0):
            x = g.op("STABLEHLO_COMPOSITE", x, decomposition_subgraph_index=g.subgraph_index + 1)
        g.output(g.op("NEG", x) if g is graphs[-1] else x)
    return graphs[0]


def negation(shape):
    g = Graph()
    return g.output(g.op("NEG", g.input("float32", shape)))


def filled(count, elements):
    """Sums of `count` large constants, each made from a few bytes."""
    g = Graph()
    total = g.input("float32", [])
    for value in range(count):
        block = g.op("FILL", np.int32([elements]), np.float32(value), dtype="float32")
        total = g.op("ADD", total, g.op("SUM", g.op("ABS", block), np.int32([0])))
    return g.output(total)


def endless(body):
    g = Graph()
    return g.output(*add_loop(g, g.constant(np.int32(2**31 - 1)), [g.input("float32", [1])], body))


def empty_enlargement():
    g = Graph()
    x = g.input("float32", [0, 1, 1, 1])
    return g.output(g.op("RESIZE_NEAREST_NEIGHBOR", x, np.int32([2**30, 1])))


def variables(count):
    g = Graph()
    return g.output(*[g.variable("float32", [1]) for _ in range(count)])


def one_longer(s, _, x):
    return [s.op("PAD", x, np.int32([[0, 1]]))]


@pytest.mark.parametrize(
    ("model", "flags", "exit_code", "message"),
    [
        (lambda: negation([1] * 9), [], 4, "9 dimensions; the limit is 8"),
        (lambda: negation([2**16] * 2), [], 4, "is too large"),
        (lambda: negation([1, 1]), ["--limit", "rank=1"], 5, "the limit rank is 1"),
        (lambda: negation([1]), ["--limit", "tensors=1"], 5, "the limit tensors is 1"),
        (lambda: calls(33, 1), [], 5, "the limit nesting is 32"),
        (lambda: calls(30, 2), [], 5, "the limit operators is 1048576"),
        (lambda: negation([2**30]), [], 7, "out of memory"),
        (lambda: filled(1, 2**31 - 1), [], 7, "out of memory"),
        (lambda: negation([2**20]), ["--limit", "memory_bytes=6M"], 7, "memory_bytes is 6291456"),
        (empty_enlargement, ["--limit", "memory_bytes=6M"], 7, "memory_bytes is 6291456"),
        (lambda: calls(18, 2), ["--limit", "memory_bytes=6M"], 7, "memory_bytes is 6291456"),
        (lambda: variables(4097), [], 5, "too many variables; the limit is 4096"),
        (lambda: endless(lambda s, _, x: doubled(s, x)), [], 4, "must be from 0 to 2147483647"),
        (lambda: endless(one_longer), [], 5, "it has not ended after"),
        (lambda: negation([1]), ["--limit", "memory=1"], 2, "one of file_bytes, memory_bytes"),
        (lambda: negation([1]), ["--limit", "rank=-1"], 2, "--limit rank takes a number"),
    ],
)
def test_a_model_past_a_limit_is_refused(save, twite_command, model, flags, exit_code, message):
    run = ["run", save(model()), "--zeros", *flags]
    assert message in twite_command(*run, exit_code=exit_code, preexec_fn=confine).stderr


@pytest.mark.parametrize("command", ["pack", "unpack"])
def test_packing_keeps_to_the_limits(save, refused, tmp_path, command):
    arguments = [command, save(negation([1])), "-o", tmp_path / "out", "--limit", "tensors=1"]
    assert "the limit tensors is 1" in refused(*arguments, exit_code=5)


def test_limits_can_be_raised(save, twite_command):
    twite_command("run", save(calls(128, 1)), "--zeros", "--limit", "nesting=128")


def test_a_huge_or_endless_file_is_refused(save, twite_command):
    path = save(negation([1]))
    os.truncate(path, 65 << 30)  # A hole, which takes no space.
    for arguments in ([path], ["/dev/zero", "--limit", "file_bytes=1M"]):
        process = twite_command("inspect", *arguments, exit_code=5, preexec_fn=confine)
        assert "the limit file_bytes" in process.stderr


def test_folding_stops_before_it_takes_all_memory(save, report):
    assert report("check", save(filled(200, 4 << 20)), preexec_fn=confine)["runs"]


def test_ctrl_c_ends_an_endless_loop(save, tmp_path):
    model = save(endless(lambda s, _, x: [s.op("COS", x)]))
    with subprocess.Popen(
        [BUILD_DIR / "bin/twite", "run", model, "--zeros", "--save", tmp_path / "results"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        # Field 14 is the processor time in ticks; starting up takes less than ten.
        while int(Path(f"/proc/{process.pid}/stat").read_text().split()[13]) < 10:
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
    assert not list(tmp_path.glob("results/*"))


def test_check_lists_every_fault_in_shapes_and_options(save, report):
    g = Graph()
    x = g.input("float32", [1, 4, 4, 2])
    for _ in range(2):
        x = g.op("MAX_POOL_2D", x, shape=x.shape, filter_width=1, filter_height=1, stride_w=0)
    good = g.op("RELU", x, shape=x.shape)
    lost = g.op("ADD", good, np.ones(3, "float32"))
    g.output(g.op("RESHAPE", lost, np.int32([5])), g.op("TRANSPOSE", good, np.int32([0, 1])))
    obstacles = report("check", save(g), exit_code=1)["obstacles"]
    nodes = [[node.split(" (")[0] for node in obstacle["nodes"]] for obstacle in obstacles]
    assert nodes == [["node 0", "node 1"], ["node 3"], ["node 5"]]
    assert "stride 0" in obstacles[0]["problem"]
