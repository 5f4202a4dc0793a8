"""From the trained model to the one in the package."""

from dataclasses import replace
from pathlib import Path

import numpy as np

import lstmnet
from lstmnet.decoding import fit_language
from lstmnet.formats.files import write_model
from lstmnet.network import LSTM, Network
from lstmnet.recognizer.inputs import GroundTruth
from lstmnet.threads import Threads
from lstmnet.training.tasks.recognition.cache import load_corpus
from lstmnet.training.tasks.recognition.corpus import LoadOptions


def ship(trained: Path, work: Path, shipped: Path) -> None:
    """In int8, and with n-grams that count each text once: the lists repeat lines only to weight them."""
    recognizer = lstmnet.load(trained)
    spread_biases(recognizer.parts.network, "conv3", ["lstm1", "lstm2"])
    spread_biases(recognizer.parts.network, "conv2", ["conv3"])
    recognizer = recognizer.to_int8()
    model = recognizer.parts
    texts = dict.fromkeys(line.text for line in GroundTruth(work / "train.tsv").lines() if line.text)
    with Threads() as threads:
        corpus = load_corpus(LoadOptions(GroundTruth(work / "val.tsv"), model.preprocessing), None, threads)
        validation = list(zip(recognizer.frames(corpus.lines(), threads), corpus.texts, strict=True))
    write_model(replace(model, language=fit_language(model.alphabet, texts, validation)), shipped)


def spread_biases(network: Network, source: str, readers: list[str]) -> None:
    """Make the biases of `readers` small, without changing what the network computes.

    In int8, a bias shares the scale of its output's weights. A long run leaves biases tens of times the
    weights, which then round badly. It also leaves dead channels in the clipped convolution `source`. These
    become a constant 1, and the weights from them each take a part of the bias.
    """
    convolution = network.matrices[source].values  # (inputs + 1, channels); its inputs lie within ±1
    channels = convolution.shape[1]
    dead = np.flatnonzero(convolution[-1] + abs(convolution[:-1]).sum(axis=0) <= 0)
    for name in readers:
        layer, values = network.layers[name], network.matrices[name].values
        inputs = layer.inputs if isinstance(layer, LSTM) else len(values) - 1
        # (places, dead channels). The places are the image's rows for an LSTM, or a window's pixels.
        rows = np.arange(0, inputs, channels)[:, None] + dead
        values[rows] = 0
        if not isinstance(layer, LSTM):  # Only the middle of a window never lies in the padding.
            rows = rows[len(rows) // 2]
        values[[*rows.ravel(), -1]] = values[-1] / (rows.size + 1)
    convolution[:-1, dead], convolution[-1, dead] = 0, 2
    network.refresh()
