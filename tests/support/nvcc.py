"""Building CUDA test programs. Tests that do so are skipped where there is no nvcc."""

import os
import re
import shutil
import subprocess

import pytest

NVCC = shutil.which("nvcc", path=os.environ["PATH"] + ":/usr/local/cuda/bin")
needs_nvcc = pytest.mark.skipif(not NVCC, reason="nvcc is not installed")


def major_version():
    return int(re.search(r"release (\d+)", subprocess.check_output([NVCC, "-V"], text=True))[1])


def ptx_for(architecture):
    """PTX alone builds fastest."""
    return ["-gencode", f"arch=compute_{architecture},code=compute_{architecture}"]


SHARED = ["-cudart", "shared", "-lineinfo"]


def build(source, folder, *flags):
    """Returns the program, which is named after its source."""
    program = folder / source.stem
    result = subprocess.run(
        [NVCC, "-w", source, "-o", program, *map(str, flags)], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return program
