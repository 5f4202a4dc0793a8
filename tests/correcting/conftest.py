import contextlib

import pytest

from lstmnet.correcting.session import Session
from lstmnet.formats.files import write_model
from tests.bar_pages import BarFinder
from tests.bars import bar_model


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    write_model(bar_model(), path := tmp_path_factory.mktemp("model") / "bars.safetensors")
    return path


@pytest.fixture(autouse=True)
def usual_priority(monkeypatch):
    """Other tests keep the cores busy."""
    monkeypatch.setattr("lstmnet.correcting.learning.NICENESS", 0)


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "letters").mkdir()
    return path


@pytest.fixture
def finder(monkeypatch):
    monkeypatch.setattr("lstmnet.correcting.session.load_finder", lambda path: finder)
    return (finder := BarFinder())


@pytest.fixture
def start(folder, model, finder):
    """Opens the folder, and ends any sitting before."""
    with contextlib.ExitStack() as stack:

        def start(model=model, **options):
            stack.close()
            return stack.enter_context(Session(folder, model, **options))

        yield start
