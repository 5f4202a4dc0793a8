import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from lstmnet.lines.preprocessing import Preprocessing
from lstmnet.recognizer.inputs import GroundTruth
from lstmnet.threads import Threads
from lstmnet.training.schedule import BucketSampler
from lstmnet.training.tasks.recognition import cache
from lstmnet.training.tasks.recognition.corpus import INDEX, Corpus, Fit, LoadOptions
from lstmnet.training.tasks.recognition.split import hold_out
from tests.bars import write_pairs


@pytest.fixture
def load(tmp_path):
    def load(data, height=36):
        return cache.load_corpus(
            LoadOptions(GroundTruth(data), Preprocessing(height), Fit.MARGIN), tmp_path / "model", Threads(2)
        )

    return load


@pytest.fixture
def reads(monkeypatch):
    """Makes every corpus large, and lists each time that one is decoded."""
    calls, reader = [], cache.CorpusReader
    monkeypatch.setattr(cache, "MEMORY_LIMIT", 10_000)
    monkeypatch.setattr(cache, "CorpusReader", lambda *arguments: calls.append(1) or reader(*arguments))
    return calls


def assert_same(one, other):
    assert (one.texts, one.sources, one.preprocessing) == (other.texts, other.sources, other.preprocessing)
    assert_array_equal(one.index, other.index)
    assert_array_equal(one.pixels, other.pixels)


def test_a_small_corpus_leaves_nothing_behind(load, bars, tmp_path):
    assert len(load(bars)) == 60
    assert not list(tmp_path.iterdir())


def test_a_large_corpus_is_decoded_once_and_mapped(load, bars, request):
    in_memory = load(bars)
    reads = request.getfixturevalue("reads")
    for _ in range(2):
        cached = load(bars)
        assert_same(cached, in_memory)
        assert isinstance(cached.pixels.base, np.memmap)
    assert len(reads) == 1


def test_the_cache_notices_changed_files_and_settings(load, bars, tmp_path, reads):
    data = shutil.copytree(bars, tmp_path / "data")
    load(data)
    (data / "0000.gt.txt").write_text("cab")
    assert load(data).texts[0] == "cab"
    write_pairs(data / "more", ["abc"])
    assert len(load(data)) == 61
    assert load(data, height=20).line(0).pixels.shape[1] == 20
    assert len(reads) == 4


def test_the_cache_is_made_again_by_other_code(load, bars, tmp_path, reads, monkeypatch):
    load(bars)
    monkeypatch.setattr(cache, "preparation_digest", lambda: "another release")
    load(bars)
    assert len(reads) == 2 and len(list((tmp_path / cache.FOLDER_NAME).glob("*.lines"))) == 1


def test_the_cache_notices_files_that_a_list_names(load, bars, tmp_path, reads):
    data = shutil.copytree(bars, tmp_path / "data")
    listing = tmp_path / "lines.tsv"
    listing.write_text("".join(f"data/{number:04}.png\ta\n" for number in range(20)))
    before = load(listing).digest()
    assert load(listing).digest() == before and len(reads) == 1
    shutil.copy(data / "0030.png", data / "0000.png")
    assert load(listing).digest() != before


def test_a_checkpoint_beside_a_list_with_a_skipped_row_leaves_the_cache_valid(load, bars, tmp_path, reads):
    shutil.copytree(bars, tmp_path / "data")
    listing = tmp_path / "lines.tsv"
    listing.write_text("".join(f"data/{number:04}.png\ta\n" for number in [*range(20), 99]))
    load(listing)
    (tmp_path / "model.checkpoint.safetensors").touch()
    assert len(load(listing)) == 20 and len(reads) == 1
    shutil.copy(tmp_path / "data/0000.png", tmp_path / "data/0099.png")
    assert len(load(listing)) == 21


@pytest.mark.parametrize("keep", [0, 10, 5000, -20])
def test_a_damaged_cache_is_made_again(load, bars, tmp_path, reads, keep):
    whole = load(bars).digest()
    [file] = (tmp_path / cache.FOLDER_NAME).iterdir()
    file.write_bytes(file.read_bytes()[:keep])
    assert load(bars).digest() == whole


@given(
    st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60)), min_size=1, max_size=60), st.integers(0, 9)
)
def test_duplicates_never_straddle_the_split(lines, count):
    index = np.zeros(len(lines), INDEX)
    index["same_image"], index["same_text"] = np.transpose(lines)
    held = hold_out(Corpus(Preprocessing(36), np.empty(0), index, [], []), count, seed=0)
    assert 2 * held.sum() <= len(lines)
    for kind in ("same_image", "same_text"):
        assert set(index[kind][held]).isdisjoint(index[kind][~held])


def test_no_recurring_character_is_left_to_validation_alone():
    texts = [f"common {rare}{rare}" for rare in "ABCDEFGHIJ"] + ["common"] * 30
    index = np.zeros(len(texts), INDEX)
    index["same_image"] = index["same_text"] = range(len(texts))
    held = hold_out(Corpus(Preprocessing(36), np.empty(0), index, texts, []), 15, seed=0)
    assert held.sum() > 5 and not held[:10].any()


@given(st.lists(st.integers(1, 2000), min_size=1, max_size=80), st.integers(1, 20), st.integers(0, 3))
def test_an_epoch_shows_each_line_once(widths, size, epoch):
    batches = BucketSampler(np.array(widths), size, seed=0)
    steps = [batches[epoch * batches.per_epoch + step] for step in range(batches.per_epoch)]
    assert sorted(np.concatenate(steps)) == list(range(len(widths)))
    assert all(1 <= len(step) <= size for step in steps)


def test_a_resumed_run_finds_the_cache_of_its_first_start(load, bars, reads, tmp_path):
    def load_settled(preprocessing):
        return cache.load_corpus(
            LoadOptions(GroundTruth(bars), preprocessing), tmp_path / "model", Threads(1)
        )

    first = load(bars)
    assert_same(load_settled(first.preprocessing), first)
    assert len(reads) == 1
    assert load_settled(Preprocessing(48)).preprocessing.height == 48
