"""From a network's probabilities to text: greedy and beam search, constraints, n-grams, alignment."""

from lstmnet.decoding.decoder import Decoder
from lstmnet.decoding.ensemble import Ensemble
from lstmnet.decoding.fitting import estimate_ngram, fit_language
from lstmnet.decoding.language import Language
from lstmnet.decoding.options import DecodingOptions, word_list
from lstmnet.decoding.reading import Character, Frames, Reading, Word
from lstmnet.decoding.units import word_graph

__all__ = [
    "Character",
    "Decoder",
    "DecodingOptions",
    "Ensemble",
    "Frames",
    "Language",
    "Reading",
    "Word",
    "estimate_ngram",
    "fit_language",
    "word_graph",
    "word_list",
]
