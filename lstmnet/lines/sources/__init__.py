"""Finding the lines in the files and folders that a user names."""

import logging
import os
from collections.abc import Iterable, Iterator

from lstmnet.errors import InputError, require_among
from lstmnet.lines.line import Line
from lstmnet.lines.page_lines import OnPage
from lstmnet.lines.sources.collector import LineCollector
from lstmnet.lines.sources.inventory import Inventory

__all__ = ["find_lines"]


def find_lines(
    paths: Iterable[str | os.PathLike[str]],
    *,
    transcribed: bool,
    blank_pages: bool = False,
    layout: str = "line",
    hidden: Iterable[str] = (),
) -> Iterator[Line]:
    """The lines of each path in turn; those of a folder and its subfolders in name order.

    With `transcribed`, every line has a text or a problem. Nothing that looks like a line is left out
    in silence: what cannot be read comes as a line with a problem. With `blank_pages`, a page without
    lines comes as an `OnPage`. The `hidden` files are not seen in folders.

    Without `transcribed`, `layout` tells what an image is that no file describes: a "line", a "page", which
    comes as a `Scan`, or with "auto" a `LineOrScan`. All but "line" also give the pages of PDFs.
    """
    require_among("layout", layout, ("auto", "line", "page"))
    inventory = Inventory(paths, transcribed, hidden)
    collector = LineCollector(inventory, transcribed, layout)
    if transcribed and (missing := [path for path in inventory.paths if not os.path.exists(path)]):  # noqa: PTH110
        raise InputError("does not exist", "check its name", missing[0])
    if inventory.duplicates:
        message = "Files left out, as another file describes the same page: %d, such as %s"
        logging.getLogger("lstmnet").info(message, len(inventory.duplicates), min(inventory.duplicates))
    found = bool(inventory.pages)
    for path in inventory.paths:
        for line in collector.lines(path):
            found = True
            if blank_pages or type(line) is not OnPage:
                yield line
    if inventory.paths and not found:
        fix = "give images, the files of pages, or the name of a list"
        raise InputError("holds no lines", fix, inventory.paths[0])
