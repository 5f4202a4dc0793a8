"""The names that can stand for a model's path: those of the shipped models, and Tesseract's languages."""

import os
import re
import subprocess
from pathlib import Path

from lstmnet.errors import InputError
from lstmnet.storage import NATIVE, TESSERACT

SHIPPED = Path(__file__).parents[1] / "shipped"
BASE_NAME = "latin"  # The model that training and correcting start from.
BASE_PATH = SHIPPED / f"{BASE_NAME}{NATIVE}"
_NOT_RECOGNIZERS = ("osd", "equ")


def installed_models() -> dict[str, Path]:
    """Each name with its file. Ours come first, and hide a language of the same name."""
    shipped = _shipped_models()
    return shipped | {name: path for name, path in _tesseract_models().items() if name not in shipped}


def find_model(model: str | os.PathLike[str]) -> Path:
    """A file of that name; else the model that is called so, in any letter case."""
    path = Path(model)
    if path.is_file():
        return path
    if not path.suffix:
        for listed in (_shipped_models, _tesseract_models):  # Asking Tesseract takes a process.
            models, name = listed(), path.as_posix()
            if found := models.get(name) or {each.lower(): models[each] for each in models}.get(name.lower()):
                return found
    fix = "give the path of a .safetensors or .traineddata model, or a name that `lstmnet models` lists"
    raise InputError("is a folder" if path.is_dir() else "no such file", fix, path)


def _shipped_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob(f"*{NATIVE}"))}


def _tesseract_models() -> dict[str, Path]:
    """Scripts lie in a subfolder, and are named as in script/Fraktur."""
    if (folder := _tessdata()) is None:
        return {}
    paths = sorted([*folder.glob(f"*{TESSERACT}"), *folder.glob(f"*/*{TESSERACT}")])
    return {
        path.relative_to(folder).with_suffix("").as_posix(): path
        for path in paths
        if path.stem not in _NOT_RECOGNIZERS
    }


def _tessdata() -> Path | None:
    if prefix := os.environ.get("TESSDATA_PREFIX"):
        return Path(prefix)
    try:
        listing = subprocess.run(["tesseract", "--list-langs"], capture_output=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    folder = re.search('"(.+)"', os.fsdecode(listing))
    return Path(folder[1]) if folder else None
