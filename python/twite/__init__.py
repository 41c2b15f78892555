"""An engine for .tflite models."""

from twite._twite import __version__, instruction_set, measure_multiply_peak
from twite.interpreter import Interpreter, OpResolverType, SignatureRunner

__all__ = [
    "Interpreter",
    "OpResolverType",
    "SignatureRunner",
    "__version__",
    "instruction_set",
    "measure_multiply_peak",
]
