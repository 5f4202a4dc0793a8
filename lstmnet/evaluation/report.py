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
from lstmnet.evaluation.scores import Comparison, Evaluation, differences, grapheme_clusters, visible
from lstmnet.lines.preprocessing import Preprocessing
from lstmnet.models import RecognitionModel
from lstmnet.storage import require_writable, write_atomically

_LINES_SHOWN = 40
_ROWS_SHOWN = 200
_CONFUSIONS_SHOWN = 30
_SUSPECT_CONFIDENCE = 0.95  # A reading this sure casts doubt on a transcription that differs.
_MAX_IMAGE_SIZE = (2400, 64)


@dataclass(frozen=True)
class _ShownLine:
    comparison: Comparison
    image_url: str | None  # A data: URL.
    runs: Sequence[tuple[bool, str, str]]  # From `differences`.


def write_report(evaluation: Evaluation, model: RecognitionModel, path: Path, title: str) -> None:
    """Write the page for `model`'s `evaluation` to `path`. docs/evaluation.md lists its sections."""
    wrong = [line for line in evaluation.comparisons if line.errors]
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


def _image_url(comparison: Comparison, preprocessing: Preprocessing) -> str | None:
    if comparison.line is None or comparison.problem:
        return None
    try:
        [pixels] = comparison.line.images_for([replace(preprocessing, channels=3)])  # In colour.
        rotation = preprocessing.rotation_for(len(pixels), pixels.shape[1], comparison.line.outlined)
    except InputError:
        return None
    return data_url(Image.fromarray(pixels).rotate(rotation, expand=True))


def data_url(image: Image.Image) -> str:
    """A line's image, at the size at which a report shows it."""
    image.thumbnail(_MAX_IMAGE_SIZE)
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
