"""ONNX Runtime sessions, on CUDA where it really works."""

import logging
import os
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Literal, TypeAlias

from hullcast.core.errors import SetupError
from hullcast.features.descriptors import Tensors

# Read at import. Users' compounds are confidential, so nothing may call home.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

logger = logging.getLogger(__name__)

Device = Literal["auto", "cuda", "cpu"]
Session: TypeAlias = onnxruntime.InferenceSession

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"
_FATAL_ONLY = 4


def open_session(network: Path, provider: str, *, threads: int = 1) -> Session:
    """One thread by default: requests run side by side, and a pool for each would only fight."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # TF32 would make the GPU's answers differ from the CPU's.
    providers = [(CUDA, {"use_tf32": 0}), CPU] if provider == CUDA else [CPU]
    session = Session(network, options, providers)
    session.disable_fallback()
    return session


def returning_memory() -> onnxruntime.RunOptions:
    """For a large run on the CPU. A session otherwise keeps the most that it has ever needed."""
    options = onnxruntime.RunOptions()
    options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    return options


def choose_provider(device: Device, network: Path, sample: Tensors) -> str:
    """CUDA if it runs `network` on `sample`, else the CPU."""
    if device == "cpu":
        return CPU
    if _cuda_runs(network, sample):
        return CUDA
    if device == "cuda":
        raise SetupError(
            "HULLCAST_DEVICE is cuda, but CUDA does not work here. It needs an NVIDIA GPU and "
            "hullcast's `cuda` extra. Set HULLCAST_DEVICE=auto to fall back to the CPU."
        )
    return CPU


def _cuda_runs(network: Path, sample: Tensors) -> bool:
    # The GPU build lists CUDA on any machine, and falls back without raising.
    if CUDA not in onnxruntime.get_available_providers():
        return False
    onnxruntime.set_default_logger_severity(_FATAL_ONLY)
    try:
        with redirect_stdout(StringIO()):
            onnxruntime.preload_dlls()
            session = open_session(network, CUDA)
        if CUDA not in session.get_providers():
            return False
        session.run(None, sample)
    except Exception as error:  # ONNX Runtime's exceptions share no narrower base
        logger.debug("CUDA does not work: %s", error)
        return False
    return True
