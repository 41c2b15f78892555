"""Packages: .tflite files that hold their weights already packed, so that they start at once."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from twite import _twite
from twite.loading import Content, FileOptions, FilePath, read_either

InputShapes = Sequence[Sequence[int]]


class PackageInfo(NamedTuple):
    format_version: int
    release: str  # Of the Twite that wrote it.
    models: list[str]  # All that it holds.
    model: str  # The one that was loaded.
    source_bytes: int
    executables: dict[str, int]  # That model's: the size in bytes, by target.
    target: str  # Of the executable in use. Empty if the model compiles from its source.
    reason: str  # Why it does.


def pack(
    models: FilePath | Content | Sequence[FilePath] | Mapping[str, FilePath | Content],
    output: FilePath | None = None,
    *,
    targets: Sequence[str] = (),
    shapes: Mapping[str, Sequence[InputShapes]] | None = None,
    kernel_libraries: Sequence[FilePath] = (),
) -> bytes:
    """Returns a package of one model or several, and writes it to `output` if that is given.

    Args:
        models: Paths, which are named by their stems, or a dict that names each.
        targets: From `pack_targets()`. The default is the one that Twite runs on here.
        shapes: By a model's name, further sets of input shapes to compile for. Rarely needed.
    """
    if isinstance(targets, str):
        raise ValueError("targets must be a list of names, not one name")
    named: Sequence[tuple[str, FilePath | Content]]
    if isinstance(models, Mapping):
        named = list(models.items())
    elif isinstance(models, Content):
        named = [("model", models)]
    else:
        paths = [models] if isinstance(models, str | os.PathLike) else models
        named = [(os.path.splitext(os.path.basename(path))[0], path) for path in paths]
    shapes = shapes or {}
    if unknown := shapes.keys() - dict(named).keys():
        raise ValueError(f"shapes names {sorted(unknown)}, but the models are {list(dict(named))}")
    _require_distinct(output, [model for _, model in named])
    how = FileOptions(kernel_libraries)
    sources = [(name, read_either(model, how), shapes.get(name, [])) for name, model in named]
    return _write(_twite.pack(sources, list(targets)), output)


def unpack(
    package: FilePath | Content, output: FilePath | None = None, *, packed_model: str | None = None
) -> bytes:
    """Returns the file that a model was packed from, and writes it to `output` if that is given."""
    _require_distinct(output, [package])
    file = read_either(package, FileOptions(packed_model=packed_model))
    return _write(_twite.unpack(file), output)


def _require_distinct(output: FilePath | None, inputs: Sequence[FilePath | Content]) -> None:
    paths = [path for path in inputs if not isinstance(path, Content)]
    if output and os.path.exists(output) and any(os.path.samefile(output, path) for path in paths):
        raise ValueError(f"the output {os.fspath(output)!r} is also an input; choose another name")


def _write(content: bytes, path: FilePath | None) -> bytes:
    """Replaces the file whole, as a running model may have the old one mapped."""
    if path is not None:
        draft = f"{os.fspath(path)}.{os.urandom(4).hex()}.part"
        try:
            with open(draft, "xb") as file:
                file.write(content)
            os.replace(draft, path)
        finally:
            if os.path.exists(draft):
                os.remove(draft)
    return content
