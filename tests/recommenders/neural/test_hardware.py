"""The GPUs here are stand-ins that fail with torch's own messages."""

import pytest
import torch

from nextclick.errors import InputError
from nextclick.recommenders.neural.hardware import CPU, on_device, product_dtype

NO_KERNELS = torch.AcceleratorError(
    "CUDA error: no kernel image is available for execution on the device\nFor debugging consider passing ..."
)
FULL = torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB.")
NO_WORKSPACE = RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`")


@pytest.fixture(autouse=True)
def one_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)


def failing_on_gpu(error):
    def work(device):
        if device != CPU:
            raise error
        return device

    return work


def test_auto_takes_a_gpu_that_works(caplog):
    assert on_device("auto", str) == "cuda"
    assert not caplog.messages


@pytest.mark.parametrize(("error", "cause"), [(NO_KERNELS, "no kernel"), (FULL, "memory)"), (NO_WORKSPACE, "CUBLAS")])
def test_auto_leaves_a_gpu_that_fails_for_the_cpu_with_a_note(error, cause, caplog):
    assert on_device("auto", failing_on_gpu(error)) == CPU
    (note,) = caplog.messages
    assert cause in note
    assert "\n" not in note


def test_a_gpu_that_was_asked_for_is_not_replaced():
    with pytest.raises(InputError, match=r"cuda:0 cannot train this model \(CUDA out of memory\): try --device cpu"):
        on_device("cuda:0", failing_on_gpu(FULL))


def test_another_error_is_not_blamed_on_the_gpu():
    with pytest.raises(RuntimeError, match="shapes"):
        on_device("auto", failing_on_gpu(RuntimeError("mat1 and mat2 shapes cannot be multiplied")))


@pytest.mark.parametrize(("allowed", "dtype"), [("AVX512", torch.bfloat16), ("AVX2", torch.float32)])
def test_bfloat16_is_not_used_when_torch_is_held_to_avx2(allowed, dtype, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": True})
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: allowed)
    assert product_dtype(CPU) == dtype
