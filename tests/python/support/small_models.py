"""Small models that the tests of both Python interfaces use."""

from support.builder import Graph
from support.paths import ROOT

DEMO_PATH = ROOT / "examples" / "demo" / "digits_int8.tflite"


def doubler():
    """Tensor 0 is the input and tensor 1 the output."""
    g = Graph()
    x = g.input("float32", [2, 3], name="x", shape_signature=[-1, 3])
    return g.output(g.op("ADD", x, x, shape=[2, 3])).build()


def two_signatures():
    g = Graph()
    b, a = g.input("float32", [1]), g.input("float32", [1])
    g.output(g.op("ADD", a, b, shape=[1]))
    g.signature("add", {"a": a, "b": b}, {"sum": g.outputs[0]})
    second = g.subgraph()
    x = second.input("float32", [1])
    twice = second.op("ADD", x, x, shape=[1])
    second.output(twice, second.op("ADD", twice, x, shape=[1]))
    second.signature("scale", {"self": x}, {"twice": twice, "thrice": second.outputs[1]})
    return g.build()


def accumulator():
    """Two signatures over one resource variable: "add" adds to it, and "read" gives it plus x."""
    main = Graph()
    for g, key in [(main, "add"), (main.subgraph(), "read")]:
        x = g.input("float32", [2])
        handle = g.op("VAR_HANDLE", dtype="resource", shape=[], shared_name="total")
        total = g.op("ADD", g.op("READ_VARIABLE", handle, dtype="float32", shape=[2]), x, shape=[2])
        if key == "add":
            g.op("ASSIGN_VARIABLE", handle, total, outputs=0)
        g.output(total).signature(key, {"x": x}, {"total": total})
    start = main.subgraph()
    handle = start.op("VAR_HANDLE", dtype="resource", shape=[], shared_name="total")
    start.op("ASSIGN_VARIABLE", handle, [0.0, 0.0], outputs=0)
    main.op("CALL_ONCE", outputs=0, init_subgraph_index=start)
    main.table.operators.insert(0, main.table.operators.pop())
    return main.build()


def endless_loop():
    g = Graph()
    condition, body = g.subgraph(), g.subgraph()
    condition.output(condition.op("GREATER", condition.input("float32", [1]), [0.0], dtype="bool"))
    body.output(body.op("ADD", body.input("float32", [1]), [1.0]))
    loop = {"cond_subgraph_index": condition, "body_subgraph_index": body}
    return g.output(g.op("WHILE", g.input("float32", [1]), **loop)).build()
