import json
import re

import numpy as np
import pytest
from support import Graph


@pytest.fixture
def echo(save):
    """Saves a model whose output is its input."""

    def build(dtype, shape, quant=None, free=None, name="y"):
        g = Graph()
        return save(g.output(g.input(dtype, shape, quant, name=name, shape_signature=free)))

    return build


@pytest.fixture
def fed(twite_command, tmp_path):
    """What an `echo` model is fed when it is run with these arguments."""

    def run(*arguments):
        twite_command("run", *arguments, "--save", tmp_path / "fed")
        return np.load(tmp_path / "fed" / "y.npy")

    return run


@pytest.fixture
def refused(twite_command):
    """The message of a command that must fail."""

    def run(*arguments, exit_code=2):
        return twite_command(*arguments, exit_code=exit_code).stderr

    return run


@pytest.fixture
def simulate(twite_command):
    """The JSON of a `twite sim` that must agree with the host, and compile with no warning."""

    def run(model, target, *arguments):
        process = twite_command("sim", model, *arguments, "--target", target, "--json")
        assert "warning" not in process.stderr, process.stderr
        result = json.loads(process.stdout)
        assert result["matches_host"]
        assert result["guards_intact"]
        return result

    return run


@pytest.fixture
def least_ram(refused, tmp_path):
    """The smallest --max-ram that `twite compile` says would do."""

    def find(model, target, *arguments):
        command = ["compile", model, "--target", target, "-o", tmp_path / "unused", *arguments]
        message = refused(*command, "--max-ram", 0, exit_code=7)
        return int(re.search(r"the least that would is (\d+)", " ".join(message.split()))[1])

    return find
