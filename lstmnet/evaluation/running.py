"""Reading transcribed lines in order to score them."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any

from lstmnet.cluster import Cluster
from lstmnet.decoding import DecodingOptions, Reading
from lstmnet.errors import InputError
from lstmnet.evaluation.folding import Fold, folding
from lstmnet.evaluation.scores import Comparison, Evaluation
from lstmnet.lines.line import Line
from lstmnet.lines.preprocessing import PreparedLine
from lstmnet.recognizer import FilePath, Recognizer, load
from lstmnet.recognizer.inputs import Data, GroundTruth
from lstmnet.recognizer.scans import FinderOrPath, read_all
from lstmnet.results.progress import is_watched, with_progress
from lstmnet.threads import Threads

_log = logging.getLogger("lstmnet")


def evaluate(
    model: Recognizer | FilePath,
    data: Data,
    *,
    find_lines: bool = False,
    finder: FinderOrPath = None,
    fold: str | Iterable[str] = (),
    threads: int | None = None,
    progress: bool = False,
    cluster: Cluster | None = None,
    **options: Any,
) -> Evaluation:
    """Score a model on paths or pairs of (image, text). `options` are those of `Recognizer.recognize`.

    With `find_lines` or a `finder`, each page's lines are found anew, and its whole text is scored. `fold`
    names the differences to overlook. Each rank of a `cluster` reads a share, and all get the whole result.
    """
    recognizer = model if isinstance(model, Recognizer) else load(model)
    truth, cluster, folded = GroundTruth(data), cluster or Cluster(), folding(fold)
    with Threads(cluster.threads(threads)) as pool:

        def read(lines: Iterable[Line]) -> Iterable[tuple[Line, Reading]]:
            results = read_all(
                recognizer, lines, pool, DecodingOptions(**options), finder=finder, cluster=cluster
            )
            is_shown = progress and is_watched() and not cluster.rank
            return with_progress(results, truth.paths) if is_shown else results

        if not find_lines and finder is None:
            return score(read(truth.lines()), folded)
        from lstmnet.evaluation.finding import TruePages

        pages = TruePages(truth.lines())
        return pages.score(read(pages.scans()), folded)


def score(results: Iterable[tuple[Line, Reading]], fold: Fold = str) -> Evaluation:
    """A line that could not be read counts as read empty. Only one with no transcription is left out."""
    comparisons, untranscribed = [], []
    for line, reading in results:
        if line.text is None or (line.text == "" and (reading.text or reading.error)):
            cause = line.problem or "has no transcription; add one, or remove the line"
            untranscribed.append(f"{line.source}: {cause}")
            _log.warning("Not scored: %s", untranscribed[-1])
            continue
        if reading.error:
            _log.warning("Counted as errors: %s", reading.error)
        comparisons.append(Comparison.of(line.text, reading, line, fold))
    if not any(comparison.truth for comparison in comparisons):
        raise InputError("no line has a transcription to compare with", "put the text of X.png in X.gt.txt")
    return Evaluation(comparisons, untranscribed)


def evaluate_prepared(
    recognizer: Recognizer,
    prepared: Sequence[PreparedLine],
    texts: Sequence[str],
    threads: Threads,
    options: DecodingOptions | None = None,
    cluster: Cluster | None = None,
) -> Evaluation:
    """Score lines held in memory. Each rank of a cluster reads its part, and all get the whole result."""
    cluster = cluster or Cluster()
    readings = recognizer.read_prepared(cluster.part(prepared), threads, options or DecodingOptions())
    mine = [Comparison.of(*pair) for pair in zip(cluster.part(texts), readings, strict=True)]
    return Evaluation([comparison for part in cluster.gather(mine) for comparison in part])
