"""ONNX Runtime sessions, on CUDA where it really works."""

import logging
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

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
_LONGEST_REASON = 700
_COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*m")

# One large cell can take gigabytes, so such runs take turns.
_LARGE_RUN = threading.Lock()


class RunSizes(NamedTuple):
    """In a network's own unit of work, such as bonds."""

    cpu: int  # enough to hide a run's overhead, and few enough to stay in cache
    gpu: int  # enough to keep it busy, in a few gigabytes
    # A run on a GPU takes 5 ms or more however small it is, in which a core does about this much.
    gpu_pays_from: int


def open_session(network: Path, provider: str, *, threads: int = 1) -> Session:
    """One thread by default: requests run side by side, and a pool for each would only fight."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # TF32 would make the GPU's answers differ from the CPU's.
    providers = [(CUDA, {"use_tf32": 0}), CPU] if provider == CUDA else [CPU]
    session = Session(network, options, providers)
    session.disable_fallback()
    return session


def run_session(session: Session, inputs: Tensors, *, is_large: bool = False) -> Tensors:
    """The outputs by name. Inputs that the network doesn't take are left out."""
    names = [output.name for output in session.get_outputs()]
    feed = {tensor.name: inputs[tensor.name] for tensor in session.get_inputs()}
    options = None
    if is_large and session.get_providers()[0] == CPU:
        # A session otherwise keeps the most memory that it has ever needed.
        options = onnxruntime.RunOptions()
        options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    try:
        with _LARGE_RUN if options else nullcontext():
            return dict(zip(names, session.run(names, feed, options), strict=True))
    except Exception as error:  # ONNX Runtime's exceptions share no narrower base
        if re.search(r"(?i)failed to allocate|bad.alloc|out of memory", str(error)):
            raise MemoryError from error
        raise


def choose_provider(device: Device, network: Path, sample: Tensors) -> str:
    """CUDA if it runs `network` on `sample`, else the CPU."""
    if device == "cpu":
        return CPU
    if (reason := _why_cuda_fails(network, sample)) is None:
        return CUDA
    if device == "cuda":
        raise SetupError(
            f"HULLCAST_DEVICE is cuda, but CUDA does not work here. {_cuda_remedy(reason)} "
            "Set HULLCAST_DEVICE=auto to fall back to the CPU."
        )
    if shutil.which("nvidia-smi"):
        logger.warning("This machine's GPU can't be used. %s", _cuda_remedy(reason))
    return CPU


def _cuda_remedy(reason: str) -> str:
    if re.search(r"(?i)no ?kernel ?image|arch_mismatch|unsupported (?:gpu|arch)", reason):
        remedy = "The GPU is too old for CUDA 13, which needs Turing or later."
    elif re.search(r"(?i)driver version is insufficient", reason):
        remedy = "It needs an NVIDIA GPU, with a driver for CUDA 13."
    elif re.search(r"(?i)failed to load|cannot open shared|no CUDA provider", reason):
        remedy = "It needs an NVIDIA GPU and hullcast's `cuda` extra."
    else:
        remedy = "It needs an NVIDIA GPU of the Turing generation or later, with free memory."
    return f"{remedy} ONNX Runtime says: {reason[:_LONGEST_REASON].rstrip('.')}."


def _why_cuda_fails(network: Path, sample: Tensors) -> str | None:
    if CUDA not in onnxruntime.get_available_providers():
        return "this build has no CUDA provider"
    with _runtime_messages() as messages:
        try:
            onnxruntime.preload_dlls()
            session = open_session(network, CUDA)
            # The GPU build lists CUDA on any machine, and falls back without raising.
            if CUDA in session.get_providers():
                session.run(None, sample)
                return None
        except Exception as error:  # ONNX Runtime's exceptions share no narrower base
            return " ".join(str(error).split())
    return " ".join(_COLOUR_CODES.sub("", "".join(messages)).split()) or "nothing"


@contextmanager
def _runtime_messages() -> Iterator[list[str]]:
    """It gives its reasons only by printing them, some from Python and some from C++."""
    messages: list[str] = []
    with tempfile.TemporaryFile() as log, redirect_stdout(StringIO()) as printed:
        standard_error = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            yield messages
        finally:
            os.dup2(standard_error, 2)
            os.close(standard_error)
            log.seek(0)
            messages += log.read().decode(errors="replace"), printed.getvalue()
