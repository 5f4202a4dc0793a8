import pytest

from lstmnet import Recognizer, segmentation
from tests.bar_pages import BarFinder
from tests.bars import bar_model


@pytest.fixture
def model(tmp_path):
    Recognizer(bar_model()).save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


@pytest.fixture(autouse=True)
def finder(monkeypatch):
    finder = BarFinder()
    monkeypatch.setattr(segmentation, "load_finder", lambda path: finder)
    return finder
