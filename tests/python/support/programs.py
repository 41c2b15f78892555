"""Running other programs."""

import os
import subprocess
import sys

from support.paths import BUILD_DIR


def run(*command, succeeds=True, **options):
    """Gives the finished process, with its output as text unless `text=False`.

    `succeeds=None` leaves the exit code to the caller.
    """
    options = {"text": True, "timeout": 600, **options}
    process = subprocess.run(list(map(str, command)), capture_output=True, check=False, **options)
    assert succeeds in (None, process.returncode == 0), (
        f"exit code {process.returncode}\n{process.stdout}\n{process.stderr}"
    )
    return process


def run_python(*arguments, variables=None, **options):
    """As `run`, for a new Python that imports the built package."""
    environment = {**os.environ, "PYTHONPATH": str(BUILD_DIR / "python"), **(variables or {})}
    return run(sys.executable, *arguments, env=environment, **options)
