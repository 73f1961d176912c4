"""Holds a benchmark to AVX2, as on a processor without AVX-512, bfloat16 or VNNI."""

import os
import sys

import numpy as np

SETTINGS = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NUMBA_CPU_NAME": "x86-64-v3",
    "NUMBA_CPU_FEATURES": "+avx2,+fma",  # or Numba adds all of the host's to those that the name implies
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ,-AVX512CD",
}


def hold_to_avx2() -> None:
    """Starts this program again with the settings, unless it has them. Each library reads its own as it loads."""
    in_use = np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
    newer = [name for name in in_use if name == "X86_V4" or name.startswith("AVX512")]
    if newer or not SETTINGS.items() <= os.environ.items():
        disabled = " ".join([*os.environ.get("NPY_DISABLE_CPU_FEATURES", "").split(), *newer])
        os.execve(sys.executable, sys.orig_argv, os.environ | SETTINGS | {"NPY_DISABLE_CPU_FEATURES": disabled})
