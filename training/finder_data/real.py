"""Which pages of the sets of the `latin` model the finder learns from, and which it is validated on."""

import logging
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from zlib import crc32

from latin_data.cutting import checked_out, clone_of
from latin_data.manifest import LineSet, load_sets

from lstmnet.errors import InputError
from lstmnet.threads import Threads
from lstmnet.training.tasks.segmentation.pages import load_pages

from .storing import store

# Their unmarked lines would be learned as background.
_PARTLY_MARKED = "timeus", "iforal", "ehri", "poilus", "art_catalogues"
_MOST_PAGES = {"copiste": 240, "lectaurep_repertoires": 40}
_VALIDATED = 4  # Pages of each document that is held out.


def page_jobs(work: Path, clones: str) -> Iterator[Callable[[], None]]:
    """What is left to do."""
    for line_set in load_sets():
        if line_set.name in _PARTLY_MARKED:
            continue
        for part, number in _chosen_pages(line_set):
            if not (xml := work / part / line_set.name / f"{number:03}.xml").exists():
                yield partial(
                    _reduce, clone_of(line_set, clones), line_set.commit, *line_set.pages[number], xml
                )


def _chosen_pages(line_set: LineSet) -> Iterator[tuple[str, int]]:
    """The documents that `latin` holds out are held out here too, so both can be tried on them together."""
    left = dict.fromkeys([*line_set.validation, *line_set.held_out], _VALIDATED)
    room = _MOST_PAGES.get(line_set.name, len(line_set.pages))
    for number, (image, _) in sorted(enumerate(line_set.pages), key=lambda each: crc32(each[1][0].encode())):
        if (document := line_set.document_of(image)) in left:
            left[document] -= 1
            if left[document] >= 0:
                yield "val", number
        elif (room := room - 1) >= 0:
            yield "train", number


def _reduce(clone: Path, commit: str, image: str, xml: str, out: Path) -> None:
    with checked_out(clone, commit, image, xml) as copy:
        try:
            [page] = load_pages([copy], Threads(1))
        except InputError as error:
            logging.warning("Left out %s: %s", xml, error.cause)
        else:
            store(page, out)
