"""An engine for .tflite models.

>>> model = twite.load("classifier.tflite")
>>> scores = model(image=pixels)["scores"]

`twite.interpreter` has LiteRT's interface instead.
"""

from twite._twite import __version__, instruction_set, measure_multiply_peak, pack_targets
from twite.buffers import Buffer
from twite.delegates import Delegate, load_delegate
from twite.futures import Future
from twite.interpreter import Interpreter, OpResolverType, SignatureRunner
from twite.loading import Context, Limits
from twite.model import Model, load
from twite.packages import PackageInfo, pack, unpack
from twite.system import Device, c_library_path, delegate_path, devices
from twite.tensors import Outputs, TensorSpec

__all__ = [
    "Buffer",
    "Context",
    "Delegate",
    "Device",
    "Future",
    "Interpreter",
    "Limits",
    "Model",
    "OpResolverType",
    "Outputs",
    "PackageInfo",
    "SignatureRunner",
    "TensorSpec",
    "__version__",
    "c_library_path",
    "delegate_path",
    "devices",
    "instruction_set",
    "load",
    "load_delegate",
    "measure_multiply_peak",
    "pack",
    "pack_targets",
    "unpack",
]
