"""What this machine offers: cores, devices and number formats."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from loky import cpu_count

from rayens.errors import InputError


def cores() -> int:
    """The cores that this process may use, after affinity and container limits."""
    return int(cpu_count())


def choose_device(name: str = "auto") -> torch.device:
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if name == "auto":
        name = next(kind for kind, found in present.items() if found)
    if name not in present:
        raise InputError(f"--device {name} should be one of auto, {', '.join(present)}.")
    if not present[name]:
        raise InputError(
            f"--device {name}: torch {torch.__version__} finds no such GPU on this machine. "
            "Use --device cpu, or install a build of torch for your GPU."
        )
    return torch.device(name)


def fast_dtype(device: torch.device) -> torch.dtype:
    """The narrowest floats that the device computes natively; emulated ones are slower."""
    if device.type == "cuda":
        generation, _ = torch.cuda.get_device_capability(device)
        return torch.bfloat16 if generation >= 8 else torch.float16
    if device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512":
        return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    return torch.float32


def autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    if dtype == torch.float32:
        return torch.autocast("cpu", enabled=False)
    return torch.autocast(device.type, dtype, cache_enabled=False)


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def keep_freed_memory() -> None:
    """Stop glibc from handing each step's activations back to the kernel and faulting them in."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # parameters of mallopt(3)
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 256 << 20)
        libc.mallopt(mmap_threshold, 32 << 20)
