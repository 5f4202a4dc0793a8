"""An evaluation as one HTML page that needs no other file and runs no script."""

import base64
import io
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from heapq import nlargest
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from lstmnet.errors import InputError
from lstmnet.evaluation.curves import training_curves
from lstmnet.evaluation.finding import FoundPage, PageEvaluation
from lstmnet.evaluation.scores import Comparison, Evaluation, differences, grapheme_clusters, visible
from lstmnet.lines.preprocessing import Preprocessing
from lstmnet.models import RecognitionModel
from lstmnet.storage import require_writable, write_atomically

_LINES_SHOWN = 40
_PAGES_SHOWN = 20
_ROWS_SHOWN = 200
_CONFUSIONS_SHOWN = 30
_SUSPECT_CONFIDENCE = 0.95  # A reading this sure casts doubt on a transcription that differs.
_MAX_IMAGE_SIZE = (2400, 64)
_MAX_PAGE_SIZE = (1200, 1200)


@dataclass(frozen=True)
class _ShownLine:
    comparison: Comparison
    image_url: str | None  # A data: URL.
    runs: Sequence[tuple[bool, str, str]]  # From `differences`.


@dataclass(frozen=True)
class _DrawnPage:
    page: FoundPage
    image_url: str | None
    size: tuple[int, ...]  # In the pixels of its outlines.
    runs: Sequence[tuple[bool, str, str]]  # Of whole words, as both sides are shown in one text.


def write_report(evaluation: Evaluation, model: RecognitionModel, path: Path, title: str) -> None:
    """Write the page for `model`'s `evaluation` to `path`. docs/evaluation.md lists its sections."""
    found_pages = evaluation.found_pages if isinstance(evaluation, PageEvaluation) else ()
    wrong = [] if found_pages else [line for line in evaluation.comparisons if line.errors]
    confidently_wrong = [line for line in wrong if line.text and line.confidence >= _SUSPECT_CONFIDENCE]
    worst = nlargest(_LINES_SHOWN, wrong, key=lambda line: line.errors)
    suspects = nlargest(_LINES_SHOWN, confidently_wrong, key=lambda line: line.confidence)
    write_page(
        "evaluation/report.html.jinja",
        path,
        title=title,
        evaluation=evaluation,
        direction="rtl" if model.alphabet.right_to_left else "ltr",
        worst=[_shown(line, model) for line in worst],
        drawn_pages=[_drawn(page) for page in nlargest(_PAGES_SHOWN, found_pages, key=_faults)],
        suspects=[_shown(line, model) for line in suspects],
        suspect_count=len(confidently_wrong),
        suspect_confidence=_SUSPECT_CONFIDENCE,
        confusions=evaluation.confusions.most_common(_CONFUSIONS_SHOWN),
        recall=_recall_rows(evaluation, model),
        rows_shown=_ROWS_SHOWN,
        curves=training_curves(model.history),
    )


def write_page(template: str, path: Path, **values: Any) -> None:
    """`template` is a path within the package."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lstmnet", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"visible": visible, "percent": "{:.2%}".format, "count": "{:,}".format}
    require_writable(path)
    write_atomically(
        path, environment.get_template(template).render(values).encode(errors="backslashreplace")
    )


def _recall_rows(evaluation: Evaluation, model: RecognitionModel) -> list[dict[str, Any]]:
    """Most often missed first."""
    known = set(unicodedata.normalize("NFD", "".join(model.alphabet.units)))
    rows = sorted(evaluation.recall.items(), key=lambda row: (row[1][0] - row[1][1], row[1][1], row[0]))
    return [
        {
            "character": character,
            "name": unicodedata.name(character, f"U+{ord(character):04X}").lower(),
            "correct": correct,
            "count": count,
            "known": known.issuperset(unicodedata.normalize("NFD", character)),
        }
        for character, (correct, count) in rows
    ]


def _shown(comparison: Comparison, model: RecognitionModel) -> _ShownLine:
    runs = list(differences(grapheme_clusters(comparison.truth), grapheme_clusters(comparison.text)))
    return _ShownLine(comparison, _image_url(comparison, model.preprocessing), runs)


def _faults(page: FoundPage) -> tuple[int, int]:
    return len(page.missed) + len(page.spurious), page.comparison.errors if page.comparison else 0


def _drawn(page: FoundPage) -> _DrawnPage:
    texts = (page.comparison.truth, page.comparison.text) if page.comparison else ("", "")
    runs = list(differences(*([f"{word} " for word in text.split()] for text in texts)))
    try:
        image = Image.fromarray(page.scan.pixels())
    except InputError:
        return _DrawnPage(page, None, (), runs)
    size = image.size
    return _DrawnPage(page, data_url(image, _MAX_PAGE_SIZE), size, runs)


def _image_url(comparison: Comparison, preprocessing: Preprocessing) -> str | None:
    if comparison.line is None or comparison.problem:
        return None
    try:
        [pixels] = comparison.line.images_for([replace(preprocessing, channels=3)])  # In colour.
        rotation = preprocessing.rotation_for(len(pixels), pixels.shape[1], comparison.line.outlined)
    except InputError:
        return None
    return data_url(Image.fromarray(pixels).rotate(rotation, expand=True))


def data_url(image: Image.Image, size: tuple[int, int] = _MAX_IMAGE_SIZE) -> str:
    """The image, which is reduced in place to at most `size`: by default, that at which lines are shown."""
    image.thumbnail(size)
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
