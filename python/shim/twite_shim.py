"""Makes `tflite_runtime.interpreter` and `ai_edge_litert.interpreter` be Twite's.

Python imports this when it starts, through twite_shim.pth, so it imports almost nothing. It owns no
file of LiteRT's, so the two can be installed and removed in any order, and LiteRT's other modules
keep working. TWITE_SHIM=0 turns it off.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

PACKAGES = ("tflite_runtime", "ai_edge_litert")
# The release of TensorFlow Lite whose interface Twite has, for programs that check.
VERSION = "2.19.0"


class _Importer:
    def __init__(self, names: tuple[str, ...]) -> None:
        self._names = names

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._names:
            return None
        return ModuleSpec(name, self, origin=__file__, is_package=name in PACKAGES)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        module.__file__ = __file__
        if module.__name__ in PACKAGES:
            vars(module)["__version__"] = VERSION
        else:
            from twite import interpreter

            vars(module).update({name: getattr(interpreter, name) for name in interpreter.__all__})


if os.environ.get("TWITE_SHIM") != "0":
    sys.meta_path.insert(0, _Importer(tuple(f"{name}.interpreter" for name in PACKAGES)))
    sys.meta_path.append(_Importer(PACKAGES))  # Reached only for one that is not installed.
