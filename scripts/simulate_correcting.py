"""A user who corrects transcribed lines in `lstmnet correct`, and the edits that this takes.

    python scripts/simulate_correcting.py PAGES --pages 20
    python scripts/simulate_correcting.py lines.tsv --characters 2500 --order doubtful

The data is copied without its text, and the user types that in again. Training begins when the server's
would, and its model arrives as many lines later as the speeds below imply, so the machine has no say.
"""

import argparse
import math
import shutil
import tempfile
from dataclasses import replace
from itertools import groupby, islice
from pathlib import Path

import numpy as np
from PIL import Image
from rapidfuzz.distance import Levenshtein

from lstmnet.correcting import learning
from lstmnet.correcting.background import Schedule
from lstmnet.correcting.choosing import most_doubtful
from lstmnet.correcting.session import Session
from lstmnet.document import Region, page_xml
from lstmnet.lines.line import Line
from lstmnet.lines.page_lines import PageLine
from lstmnet.lines.sources import find_lines
from lstmnet.training.planning import planned
from lstmnet.training.settings import Settings

SECONDS_A_LINE = 15  # The user's.
TRAINED_A_SECOND = 130  # Lines, on one core.
SECONDS_TO_START = 5
LINE_PIXELS = 30_000


def copy_without_text(data, folder, pages):
    """Returns each line's text by its name in the session, in reading order."""
    lines, texts = (line for line in find_lines([data], transcribed=True) if not line.problem), {}
    groups = groupby(lines, lambda line: line.page_image if isinstance(line, PageLine) else line)
    for number, (source, group) in enumerate(islice(groups, pages)):
        if isinstance(source, Line):
            Image.fromarray(source.image()).save(folder / f"{number:05}.png")
            texts[f"{number:05}.png"] = source.text
            continue
        page = source.to_pixels()
        image = shutil.copy(page.image, folder / f"{number:05}{Path(page.image).suffix}")
        typed = {line.text_line.index: line.text for line in group}
        texts |= {f"{image.name}#line_{index}": text for index, text in typed.items()}
        blank = [
            replace(line, id=f"line_{line.index}", text="") for line in page.lines if line.index in typed
        ]
        page = replace(page, regions=[Region(lines=blank)])
        image.with_suffix(".xml").write_bytes(page_xml.write(replace(page, image=str(image)), folder))
    return texts


def open_lines(session, names):
    """Each with its sheet, as the model now reads them. Sheets are read only when their turn comes."""
    for number in range(len(session.sheets)):
        if number not in session.progress.tallies or session.progress.tallies[number].open:
            yield from (
                (number, line) for line in session.view(number).lines if line.guess and line.name in names
            )


def edits_needed(session, texts):
    lines = open_lines(session, texts)
    return {line.name: Levenshtein.distance(line.guess.text, texts[line.name]) for _, line in lines}


def correct(session, texts, order, characters):
    """The edits made in each line."""
    schedule, to_do, edits, arrival, trained = Schedule(session), dict(texts), {}, None, 0
    while to_do and sum(len(texts[name]) for name in edits) < characters:
        lines = open_lines(session, to_do) if order == "reading" else most_doubtful(session)
        sheet, line = next(each for each in lines if each[1].name in to_do)
        if len(edits) == arrival:  # Too late for the line at hand.
            session.learner.adopt(trained)
            arrival = None
        text = to_do.pop(line.name)
        session.save(sheet, line.key, line.version, text, reading=line.guess.text)
        edits[line.name] = Levenshtein.distance(line.guess.text, text)
        if arrival is None and schedule.is_due:
            trained = schedule.begin()
            plan = planned(Settings(), np.full(trained, LINE_PIXELS), fine_tuning=True, from_base=True)
            seconds = SECONDS_TO_START + trained * plan.epochs / TRAINED_A_SECOND
            arrival = len(edits) + math.floor(seconds / SECONDS_A_LINE)
            session.learner.fine_tune(trained)
    return edits


def report(label, texts, edits, untuned):
    made, before = sum(edits.values()), sum(untuned[name] for name in edits)
    characters = sum(len(texts[name]) for name in edits)
    print(
        f"{label}: {len(edits)} lines, {characters} characters, {made} edits ({made / characters:.2%}); "
        f"untuned {before} ({before / characters:.2%}); ratio {made / max(before, 1):.2f}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", help="transcribed pages, a folder of line pairs, or a list")
    parser.add_argument("--model")
    parser.add_argument("--pages", type=int, help="take only the first so many pages, or line images")
    parser.add_argument("--order", choices=("reading", "doubtful"), default="reading")
    parser.add_argument(
        "--characters",
        type=int,
        help="stop after so many, train once more, and score the last third, which nobody corrects",
    )
    options = parser.parse_args()
    learning.NICENESS = 0  # Nobody is typing.
    with tempfile.TemporaryDirectory() as folder:
        texts = copy_without_text(options.data, Path(folder), options.pages)
        names = list(texts)
        kept = len(names) * 2 // 3 if options.characters else len(names)
        with Session(folder, options.model) as session:
            untuned = edits_needed(session, texts)
            pool = {name: texts[name] for name in names[:kept]}
            edits = correct(session, pool, options.order, options.characters or math.inf)
            for quarter in range(4):
                part = list(edits)[len(edits) * quarter // 4 : len(edits) * (quarter + 1) // 4]
                report(f"Quarter {quarter + 1}", texts, {name: edits[name] for name in part}, untuned)
            report("All corrected", texts, edits, untuned)
            if options.characters:
                session.learner.fine_tune(len(edits))
                session.learner.adopt(len(edits))
                report(
                    "Last third",
                    texts,
                    edits_needed(session, {name: texts[name] for name in names[kept:]}),
                    untuned,
                )


if __name__ == "__main__":
    main()
