"""The names that users' programs may rely on."""

import pkgutil

import pytest

import lstmnet
import lstmnet.network

NAMES = {
    "lstmnet": "load_finder recognize segment "
    "load train evaluate synthesize Recognizer Reading Evaluation InputError network "
    "align audit cut synthesize_codes",
    "lstmnet.network": "BFLOAT16 FLOAT32 INT8 LSTM LSTM2D Activation Convolve DropConnect Dropout "
    "DropoutKind FeedbackLSTM FullyConnected Layer Loss Matrix Maxpool Network NetworkIO Parallel "
    "Pass Reconfig Reversed Series Shape StrideMap WeightedLayer Workspace compute_loss",
    "lstmnet.threads": "Threads",
    "lstmnet.lines.sources": "find_lines",
    "lstmnet.lines.images": "as_pixels",
    "lstmnet.lines.preprocessing": "Preprocessing",
    "lstmnet.lines.alphabet": "Alphabet",
    "lstmnet.lines.synthesis": "synthesize",
}


@pytest.mark.parametrize("module", NAMES)
def test_each_name_imports(module):
    assert all(pkgutil.resolve_name(f"{module}:{name}") is not None for name in NAMES[module].split())


def test_a_star_import_gives_every_layer():
    assert set(NAMES["lstmnet.network"].split()) <= set(lstmnet.network.__all__)
