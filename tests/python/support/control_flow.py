"""Branches, loops and resource variables, for building test models."""

import numpy as np


def function(g, like, body):
    """Adds a subgraph that takes tensors such as `like` and gives `body(subgraph, *inputs)`."""
    sub = g.subgraph()
    sub.output(*body(sub, *[sub.input(x.dtype, x.shape or [], x.quant) for x in like]))
    return sub.subgraph_index


def results(g, like):
    return [g.tensor(x.dtype, x.shape, x.quant) for x in like]


def add_if(g, condition, arguments, then, otherwise, like=None):
    return g.op(
        "IF",
        condition,
        *arguments,
        outputs=results(g, like or arguments),
        then_subgraph_index=function(g, arguments, then),
        else_subgraph_index=function(g, arguments, otherwise),
    )


def add_loop(g, trips, carried, body):
    """Runs `body(subgraph, counter, *carried)` as often as `trips` says."""
    values = [g.constant(np.int32(0)), trips, *carried]
    return g.op(
        "WHILE",
        *values,
        outputs=results(g, values),
        cond_subgraph_index=function(
            g, values, lambda s, i, n, *_: [s.op("LESS", i, n, dtype="bool", shape=[])]
        ),
        body_subgraph_index=function(
            g,
            values,
            lambda s, i, n, *x: [s.op("ADD", i, np.int32(1), shape=[]), n, *body(s, i, *x)],
        ),
    )[2:]


def doubled(s, x):
    return [s.op("CONCATENATION", x, x, axis=0)]


def handle(g, name="v"):
    return g.op("VAR_HANDLE", dtype="resource", shape=[], container="", shared_name=name)


def accumulate(g, x):
    """Adds `x` to a variable, and gives the variable's value before and after."""
    v = handle(g)
    before = g.op("READ_VARIABLE", v, dtype=x.dtype, shape=x.shape, quant=x.quant)
    after = g.op("ADD", before, x, shape=x.shape)
    g.op("ASSIGN_VARIABLE", v, after, outputs=0)
    return before, after


def initialize(g, value, quant=None):
    init = g.subgraph()
    init.op("ASSIGN_VARIABLE", handle(init), init.constant(value, quant), outputs=0)
    g.op("CALL_ONCE", outputs=0, init_subgraph_index=init.subgraph_index)
