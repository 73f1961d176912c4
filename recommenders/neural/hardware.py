"""Where torch computes, on how many threads, and in what precision."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import torch

from nextclick.errors import InputError
from nextclick.recommenders.threads import run_shares

Part = TypeVar("Part")
Result = TypeVar("Result")

CPU = torch.device("cpu")

_GPU_FAILURE = re.compile(r"CUDA|cuDNN|NVIDIA")  # torch raises many of these as a plain RuntimeError


def find_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda") if torch.cuda.is_available() else CPU
    present = ["cpu", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    if ("cuda:0" if name == "cuda" else name) not in present:
        raise InputError(f"there is no device {name!r} on this machine: choose from auto, {', '.join(present)}")
    return torch.device(name)


def on_device(name: str, work: Callable[[torch.device], Result]) -> Result:
    """Does the work on the named device. Under `auto`, work that the GPU fails at starts again on the CPU.

    Trying is the only sure test: torch calls a GPU available when it has no kernels for it, or too little memory.
    """
    device = find_device(name)
    try:
        return work(device)
    except RuntimeError as error:
        if device == CPU or not _GPU_FAILURE.search(str(error)):
            raise
        cause = re.split(r"\n|\. ", str(error).strip())[0]
    if name != "auto":
        raise InputError(f"the device {name} cannot train this model ({cause}): try --device cpu")
    logging.getLogger("nextclick").warning("The GPU cannot train this model (%s), so the CPU does.", cause)
    return work(CPU)


def product_dtype(device: torch.device) -> torch.dtype:
    """The type for large matrix products: bfloat16 is about twice as fast on a CPU that has it."""
    # torch lists the processor's extensions even when ATEN_CPU_CAPABILITY holds it to older ones.
    native = torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.bfloat16 if device == CPU and native else torch.float32


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """torch rounds a sum differently on more threads, and training grows that difference into another model."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def side_by_side(work: Callable[[Part], Result], parts: Sequence[Part], threads: int) -> list[Result]:
    """Maps `work` over the parts on plain threads, which unlike torch's own do not spin when idle."""
    shares = max(1, min(threads, len(parts)))
    results: dict[int, Result] = {}

    def work_on(share: int) -> None:
        with one_torch_thread(), torch.inference_mode():
            for number in range(share, len(parts), shares):
                results[number] = work(parts[number])

    run_shares(work_on, shares)
    return [results[number] for number in range(len(parts))]


def keep_freed_memory() -> None:
    """Stops glibc from returning each step's temporaries to the system, and faulting them in again at the next.

    It keeps blocks up to the size of the largest that it has seen freed, if that is under 32 MB.
    """
    torch.empty(31 << 20, dtype=torch.uint8)
