"""Formats that hold ground truth but are not read, so that a message can name them."""

import os

from lstmnet.errors import InputError
from lstmnet.lines.folders import split_suffix

_EXPORT = "export its lines as images, with .gt.txt files or a CSV list"
_UNPACK = "unpack it, and give the folder"
# What it is, the fix, its suffixes, and the bytes that it starts with.
_FORMATS: tuple[tuple[str, str, str, tuple[bytes, ...]], ...] = (
    (
        "an Arrow data set",
        f"give the files that it was compiled from, or {_EXPORT}",
        ".arrow .feather",
        (b"ARROW1",),
    ),
    ("a Parquet data set", _EXPORT, ".parquet", (b"PAR1",)),
    ("an LMDB database", _EXPORT, ".mdb .lmdb", ()),
    ("an HDF5 data set", _EXPORT, ".h5 .hdf5 .hdf", (b"\x89HDF",)),
    ("a TFRecord data set", _EXPORT, ".tfrecord .tfrecords", ()),
    ("an SQLite database", _EXPORT, ".sqlite .sqlite3", (b"SQLite format",)),
    ("a NumPy file", _EXPORT, ".npy .npz", (b"\x93NUMPY",)),
    ("a Python pickle", _EXPORT, ".pkl .pickle .pt .pth", ()),
    ("a spreadsheet", "save it as CSV with the encoding UTF-8", ".xlsx .xls .ods .numbers", ()),
    ("a word processor's document", "save each line's text as a .gt.txt file", ".docx .doc .odt .rtf", ()),
    ("a PDF file", "give the PAGE or ALTO files of its pages, or recognize it as pages", ".pdf", (b"%PDF-",)),
    ("a zip archive", _UNPACK, ".zip", (b"PK\3\4",)),
    ("a tar archive", _UNPACK, ".tar .tgz", ()),
    ("a 7-Zip archive", _UNPACK, ".7z", (b"7z\xbc\xaf",)),
    ("a RAR archive", _UNPACK, ".rar", (b"Rar!\x1a",)),
    ("a gzip archive", _UNPACK, ".gz", (b"\x1f\x8b",)),
    ("a bzip2 archive", _UNPACK, ".bz2", ()),
    ("an xz archive", _UNPACK, ".xz", (b"\xfd7zXZ",)),
    ("a Zstandard archive", _UNPACK, ".zst", (b"\x28\xb5\x2f\xfd",)),
)
FOREIGN_SUFFIXES = tuple(suffix for _, _, suffixes, _ in _FORMATS for suffix in suffixes.split())


def read_start(path: str) -> bytes:
    """Enough of a file to tell its kind. Nothing if it cannot be read, or if reading could block."""
    try:
        if os.path.isfile(path):  # noqa: PTH113
            with open(path, "rb") as file:  # noqa: PTH123
                return file.read(4096)
    except OSError:
        pass
    return b""


def foreign_format(path: str, start: bytes = b"") -> InputError | None:
    """The refusal of a file in one of these formats, which is known by its suffix or else by its `start`."""
    suffix = split_suffix(path)[1]
    for what, fix, suffixes, signatures in _FORMATS:
        if suffix in suffixes.split() if suffix in FOREIGN_SUFFIXES else start.startswith(signatures):
            return InputError(f"is {what}, which is not read{' as lines' * (suffixes == '.pdf')}", fix)
    return None
