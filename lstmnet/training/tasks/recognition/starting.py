"""Whether a run that names no model to start from gains by starting from the shipped one."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

from lstmnet.formats.files import read_model
from lstmnet.formats.names import SHIPPED
from lstmnet.models import RecognitionModel
from lstmnet.storage import NATIVE
from lstmnet.training.tasks.recognition.corpus import Corpus

BASE_NAME = "latin"
BASE_PATH = SHIPPED / f"{BASE_NAME}{NATIVE}"

_LEAST_LATIN = 0.5
_MOST_TOO_NARROW = 0.02


def default_start(texts: Iterable[str]) -> RecognitionModel | None:
    """The base model if it suits lines with these texts, or else None, to start from nothing."""
    return read_model(BASE_PATH) if BASE_PATH.exists() and suits_base(texts) else None


def suits_base(texts: Iterable[str]) -> bool:
    """Whether most letters and digits are those of the Latin script."""
    counts = {character: count for character, count in Counter("".join(texts)).items() if character.isalnum()}
    latin = sum(count for character, count in counts.items() if _is_latin(character))
    return latin > _LEAST_LATIN * sum(counts.values())


def has_room(corpus: Corpus, stride: int) -> bool:
    """Whether nearly all lines have the frames that their texts need. A new network can have finer ones."""
    return bool((corpus.index["width"] // stride < corpus.index["frames"]).mean() <= _MOST_TOO_NARROW)


def _is_latin(character: str) -> bool:
    return character.isascii() or unicodedata.name(character, "").startswith("LATIN")
