"""Where the tests find the build, and the public models and inputs."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
BUILD_DIR = Path(os.environ.get("TWITE_BUILD_DIR", ROOT / "build" / "dev")).resolve()
SHARED = ROOT.parent / "shared"


def require_shared():
    """Gives the folder of public models and inputs, or skips the test if it is absent."""
    if not SHARED.is_dir():
        if os.environ.get("TWITE_REQUIRE_SHARED") == "1":
            pytest.fail(f"{SHARED} is missing, and TWITE_REQUIRE_SHARED is set")
        pytest.skip(f"{SHARED} is missing")
    return SHARED


def delegate_path(name):
    """One of the test plugins in tests/delegates."""
    return str(BUILD_DIR / "tests" / "delegates" / f"lib{name}_delegate.so")
