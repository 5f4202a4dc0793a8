"""The virtual environment, .venv, that `demo` and `test` make for themselves."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / ".venv"
PYTHON = FOLDER / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extras: str = "") -> None:
    if not PYTHON.exists():
        venv.create(FOLDER, with_pip=True)
    print("Installing lstmnet into .venv", file=sys.stderr)
    run("pip", "install", "--quiet", "--disable-pip-version-check", "--editable", f".{extras}")


def run(module: str, *arguments: str | Path) -> None:
    """Run a module of the environment in the project's folder, and exit if it fails."""
    if status := subprocess.run([PYTHON, "-m", module, *arguments], cwd=ROOT).returncode:
        sys.exit(status)
