"""Finding the lines in the files and folders that a user names."""

import os
from collections.abc import Iterable, Iterator

from lstmnet.lines.folders import TRANSCRIPTION, Folders, split_suffix
from lstmnet.lines.images import IMAGE_SUFFIXES
from lstmnet.lines.line import Line
from lstmnet.lines.sources.pairs import Partners, image_lines, transcribed_lines


def find_lines(paths: Iterable[str | os.PathLike[str]], *, transcribed: bool) -> Iterator[Line]:
    folders = Folders()
    for path in map(os.fspath, paths):
        is_folder = os.path.isdir(path)
        for listing in folders.walk(path) if is_folder else [folders.listing(os.path.dirname(path))]:
            partners = Partners(listing, not transcribed)
            for name in listing.files if is_folder else [os.path.basename(path)]:
                stem, suffix = split_suffix(name)
                if suffix not in IMAGE_SUFFIXES:
                    continue
                if not transcribed:
                    yield from image_lines(listing.prefix + name)
                elif text := partners.find(stem, TRANSCRIPTION):
                    yield from transcribed_lines(listing.prefix + name, text)
                else:
                    yield Line(listing.prefix + name, None, f"has no transcription; put it in {stem}.gt.txt")
