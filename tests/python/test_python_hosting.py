"""Code that was written for LiteRT, given to Twite from Python."""

import ctypes
import pickle
import subprocess

import numpy as np
import pytest
from ai_edge_litert import interpreter as litert
from support import TWITE, Graph, random_array
from support.paths import BUILD_DIR, ROOT
from support.small_models import DEMO_PATH

import twite
from twite.interpreter import InterpreterWithCustomOps


def test_registerers_by_name_and_as_functions(tmp_path):
    path = tmp_path / "registerer.so"
    source = ROOT / "tests" / "python" / "registerer.cc"
    includes = [f"-I{ROOT / 'include'}", f"-I{BUILD_DIR / 'include'}"]
    subprocess.run(["c++", "-shared", "-fPIC", *includes, source, "-o", path], check=True)
    function = ctypes.CDLL(path, ctypes.RTLD_GLOBAL).RegisterTriple
    function.argtypes = [ctypes.c_void_p]
    g = Graph()
    g.output(g.custom("Triple", g.input("float32", [2]), shape=[2]))
    for registerer in ["RegisterTriple", function]:
        interpreter = InterpreterWithCustomOps([registerer], model_content=g.build())
        interpreter.allocate_tensors()
        interpreter.set_tensor(0, np.float32([1, 2]))
        interpreter.invoke()
        assert interpreter.get_tensor(1).tolist() == [3, 6]


def test_litert_s_own_registerer_is_refused():
    from ai_edge_litert import pywrap_genai_ops

    with pytest.raises(ValueError, match="compiled for LiteRT"):
        InterpreterWithCustomOps([pywrap_genai_ops.GenAIOpsRegisterer], model_path=DEMO_PATH)


@pytest.mark.parametrize("load_delegate", [twite.load_delegate, litert.load_delegate])
def test_a_delegate_serves_calls_batches_and_futures(rng, load_delegate):
    delegates = [load_delegate(twite.delegate_path())]
    model = twite.load(DEMO_PATH, shapes={0: (1, 8, 8, 1)}, delegates=delegates)
    del delegates
    if load_delegate is twite.load_delegate:
        model = pickle.loads(pickle.dumps(model))
    images = random_array(rng, "int8", [3, 8, 8, 1])
    [expected] = TWITE.run(DEMO_PATH, [images])
    assert any("elegate" in step["kernel"] for step in model.plan()["steps"])
    assert np.array_equal(model(images[:1])[0], expected[:1])
    assert np.array_equal(model(images)[0], expected)
    assert np.array_equal(model.submit(images).result(60)[0], expected)
