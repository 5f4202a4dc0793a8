"""Starting Python under MPI, on this machine."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest


def launch(ranks, *arguments):
    pytest.importorskip("mpi4py")
    mpiexec = shutil.which("mpiexec", path=Path(sys.executable).parent)
    if mpiexec is None:
        pytest.skip("the mpich package is not installed")
    command = [mpiexec, "-n", str(ranks), sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", timeout=120, stdin=subprocess.DEVNULL
    )
