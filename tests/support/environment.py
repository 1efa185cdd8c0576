"""What a user's machine may lack. CI lacks nothing, so there a missing part fails."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED = Path(os.environ.get("HULLCAST_TEST_DATA", ROOT.parent / "shared"))


def require(present, what):
    if not present:
        if os.environ.get("CI"):
            pytest.fail(f"CI needs {what}")
        pytest.skip(f"needs {what}", allow_module_level=True)
    return present


def require_program(name, path=None):
    return require(shutil.which(name) or shutil.which(name, path=path or ""), f"the program {name}")


def require_training():
    require(find_spec("tf2onnx"), "the `train` extra")


def shared(part):
    require((SHARED / part).exists(), f"{part} in the folder named by HULLCAST_TEST_DATA")
    return SHARED / part
