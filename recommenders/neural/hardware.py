"""Where torch computes, on how many threads, and in what precision."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from nextclick.errors import InputError

CPU = torch.device("cpu")


def find_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda") if torch.cuda.is_available() else CPU
    present = ["cpu", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    if ("cuda:0" if name == "cuda" else name) not in present:
        raise InputError(f"there is no device {name!r} on this machine: choose from auto, {', '.join(present)}")
    return torch.device(name)


def product_dtype(device: torch.device) -> torch.dtype:
    """The type for large matrix products: bfloat16 is about three times as fast on a CPU that has it."""
    native = device == CPU and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if native else torch.float32


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    if before == count:
        yield
        return
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
