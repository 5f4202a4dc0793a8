import contextlib
import json
import math
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_allclose, assert_array_equal

from lstmnet import InputError, Recognizer, load
from lstmnet.decoding import Language, word_graph
from lstmnet.decoding.dictionary import Dictionaries
from lstmnet.formats.checksums import file_checksum
from lstmnet.formats.files import read_model, write_model
from lstmnet.formats.native import TrainingState, read_checkpoint, read_native, write_native
from lstmnet.lines.alphabet import Alphabet
from lstmnet.lines.preprocessing import Preprocessing
from lstmnet.models import RecognitionModel
from lstmnet.network import Dropout, Identity, Network, NetworkIO, Series
from tests.bars import bar_image, bar_model

VERSION_1 = Path(__file__).parent / "version_1"
BOUNDED = "[1,12,0,1 Ct3,3,4 Mp2,2 Lfys8 Do0.25,7 Lbx6 O1c]"
UNBOUNDED = "[1,12,0,1 Cr3,3,4 Mp2,2 S6,1 Lfx6 O1c]"


def random_model(spec=BOUNDED, int8=False):
    alphabet = Alphabet.from_texts(["abc ſ\ue000א"])
    network = Network.from_spec(spec, alphabet.classes).initialize(1)
    return RecognitionModel(
        network.to_int8() if int8 else network,
        alphabet,
        Preprocessing(network.input_shape.height, rotation=90, margin=0.125),
        Language(dictionaries=Dictionaries(words=word_graph(["abc", "cab"], alphabet)), slope=0.7),
        {"config": b"tessedit_pageseg_mode 7\n", "empty": b""},
        [{"step": 1, "cer": 0.1 + 0.2}],
    )


def contents(path):
    with safetensors.safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["lstmnet"]), safetensors.numpy.load_file(path)


def seal(path, description, tensors):
    """Write with a right checksum, so that the checks behind it are reached."""
    safetensors.numpy.save_file(
        tensors, path, {"lstmnet": json.dumps(description | {"crc32": file_checksum(description, tensors)})}
    )


def assert_same_arrays(actual, expected):
    assert actual.keys() == expected.keys()
    for name in expected:
        assert_array_equal(actual[name], expected[name], strict=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


@pytest.mark.parametrize(
    ("spec", "int8", "types"),
    [(BOUNDED, False, {"float32"}), (BOUNDED, True, {"int8"}), (UNBOUNDED, True, {"float32", "int8"})],
)
def test_a_round_trip_is_exact(path, spec, int8, types):
    parts = random_model(spec, int8)
    write_native(parts, path)
    written, read = path.read_bytes(), read_native(path)
    assert {matrix.values.dtype.name for matrix in read.network.matrices.values()} == types
    assert read.network.spec == parts.network.spec
    for name, matrix in parts.network.matrices.items():
        assert_array_equal(read.network.matrices[name].values, matrix.values, strict=True)
        assert_array_equal(read.network.matrices[name].scales, matrix.scales, strict=True)
    for field in ("alphabet", "preprocessing", "tesseract", "history"):
        assert getattr(read, field) == getattr(parts, field)
    assert_same_arrays(read.language.to_arrays(), parts.language.to_arrays())
    write_native(read, path)
    assert path.read_bytes() == written


def test_training_state_comes_back_whatever_its_layout(path):
    grid = np.arange(12, dtype=np.float32).reshape(3, 4)
    arrays = {
        "turned": grid.T,
        "strided": grid[:, ::2],
        "none": np.empty((0, 2)),
        "one": np.array(2**63, np.uint64),
    }
    values = {"best": math.inf, "rate": 1 / 3, "random": {"state": 2**127 + 1}, "file": "\udcff.png"}
    write_native(random_model(), path, TrainingState(arrays, values))
    parts, state = read_checkpoint(path)
    assert state.values == values
    assert_same_arrays(state.arrays, arrays)
    assert all(array.flags.writeable for array in state.arrays.values())
    assert read_native(path).network.spec == parts.network.spec


def test_a_model_is_no_checkpoint(path):
    write_native(random_model(), path)
    with pytest.raises(InputError, match="no training state"):
        read_checkpoint(path)


def test_int8_takes_under_a_third_of_the_space(path):
    sizes = []
    for int8 in (False, True):
        write_native(random_model("[1,36,0,1 Ct3,3,16 Mp3,3 Lfys48 Lfx96 Lrx96 Lfx192 O1c]", int8), path)
        sizes.append(path.stat().st_size)
    assert sizes[1] < sizes[0] / 3


def test_a_newer_version_is_refused_whatever_else_it_holds(path):
    safetensors.numpy.save_file({}, path, {"lstmnet": '{"version": 3}'})
    with pytest.raises(InputError, match=r"version 3.*upgrade lstmnet"):
        read_model(path)


def test_the_format_is_told_by_content(tmp_path):
    write_native(bar_model(), tmp_path / "ours.traineddata")
    write_model(bar_model(), tmp_path / "theirs.TRAINEDDATA")
    (tmp_path / "theirs.TRAINEDDATA").rename(tmp_path / "theirs.safetensors")
    assert read_model(tmp_path / "ours.traineddata").preprocessing.style == "lstmnet"
    assert "lstm-unicharset" in read_model(tmp_path / "theirs.safetensors").tesseract


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a safetensors file"),
        (b"version https://git-lfs.github.com/spec/v1\n", "not a safetensors file"),
        (safetensors.numpy.save({"weight": np.ones(3)}), "not an lstmnet model"),
        (safetensors.numpy.save({}, {"lstmnet": "[" * 100_000}), "damaged"),
        (b'\xff\xff\xff\x7f\0\0\0\0{"a"', "damaged"),
    ],
    ids=["empty", "pointer", "foreign", "nested", "huge header"],
)
def test_other_files_get_one_line(path, content, cause):
    path.write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_model(path)


def test_changed_weights_are_noticed(path):
    write_native(bar_model(), path)
    path.write_bytes(path.read_bytes()[:-64] + bytes(64))
    with pytest.raises(InputError, match="checksum"):
        read_model(path)


def test_an_oversized_spec_is_refused_before_it_is_allocated(path):
    write_native(random_model(), path)
    description, tensors = contents(path)
    seal(path, description | {"spec": "[1,12,0,1 Lfys8 Lfx90000 O1c8]"}, tensors)
    tracemalloc.start()
    with pytest.raises(InputError, match="damaged"):
        read_model(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7


@pytest.mark.parametrize(
    "change",
    [
        {"preprocessing": Preprocessing(13)},
        {"preprocessing": Preprocessing(12, channels=3)},
        {"alphabet": Alphabet.from_texts(["ab"])},
    ],
)
def test_parts_must_fit_together(change):
    with pytest.raises(InputError, match="the network"):
        replace(random_model(), **change)


def reads_or_refuses(path):
    """True if the model was read, and read a line."""
    try:
        reading = load(path).recognize(bar_image("ab").T, threads=1)
    except InputError as error:
        assert len(str(error).splitlines()) == 1
        return False
    return isinstance(reading.text, str)


def test_mutated_bytes_give_a_result_or_one_line(path):
    write_native(random_model(), path)
    sound, random = path.read_bytes(), np.random.default_rng(0)
    header, outcomes = 8 + int.from_bytes(sound[:8], "little"), []
    for _ in range(400):
        content = bytearray(sound)
        digits = [place for place in range(header) if content[place : place + 1].isdigit()]
        match random.integers(3):
            case 0:
                content[random.integers(header)] = random.integers(256)
            case 1:
                content[random.choice(digits)] = random.choice(list(b"0123456789"))
            case 2:
                del content[random.integers(len(content)) :]
        path.write_bytes(content)
        outcomes.append(reads_or_refuses(path))
    assert set(outcomes) == {True, False}


def places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


def test_any_value_in_the_description_gives_a_result_or_one_line(path):
    write_native(random_model(), path)
    description, tensors = contents(path)
    outcomes = []
    for holder, key in list(places(description)):
        sound = holder[key]
        for holder[key] in (
            None,
            True,
            -1,
            0,
            10**30,
            1.5,
            math.nan,
            "",
            "x\ny",
            "\ud800",
            [],
            [[]],
            {"a": 1},
        ):
            seal(path, description, tensors)
            outcomes.append(reads_or_refuses(path))
        holder[key] = sound
    assert set(outcomes) == {True, False}


@pytest.mark.parametrize("source", ["float", "int8", "with n-grams"])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_any_tensor_gives_a_result_or_one_line(path, source):
    fixture = source == "with n-grams"
    write_native(
        read_native(VERSION_1 / "model.safetensors") if fixture else random_model(int8=source == "int8"), path
    )
    description, tensors = contents(path)
    outcomes = []
    for name, sound in tensors.items():
        changed = [sound.astype(kind) for kind in (np.float16, np.float64, np.int8, np.int64, bool)]
        changed += [sound[1:], sound[:0], sound[None], sound.ravel(), np.zeros((), sound.dtype), sound[::-1]]
        changed += [np.full(sound.shape, value).astype(sound.dtype) for value in (-1, 2**30, 3e38, math.nan)]
        for others in [{}, *({name: array.copy()} for array in changed)]:
            seal(path, description, {key: tensors[key] for key in tensors if key != name} | others)
            outcomes.append(reads_or_refuses(path))
    assert set(outcomes) == {True, False}


def test_a_version_1_model_still_reads():
    parts = read_native(VERSION_1 / "model.safetensors")
    assert parts.network.is_int8 and parts.language.ngram and parts.language.dictionaries.words
    assert Recognizer(parts).recognize(bar_image("abc <12>")).text == "abc <12>"


def test_a_version_1_checkpoint_still_computes_the_same():
    """Its state holds a line and the output for it, which fixes the meaning of every row and column."""
    parts, state = read_checkpoint(VERSION_1 / "checkpoint.safetensors")
    [output] = parts.network.predict(NetworkIO.from_lines([state.arrays["input"]]))
    assert_allclose(output, state.arrays["output"], atol=1e-3)
    assert state.values == {"step": 3}


def test_a_flipped_bit_in_the_header_is_refused_or_changes_nothing(path):
    write_native(random_model(), path)
    whole = path.read_bytes()
    for position in range(8, 8 + int.from_bytes(whole[:8], "little"), 3):
        damaged = bytearray(whole)
        damaged[position] ^= 1
        path.write_bytes(damaged)
        with contextlib.suppress(InputError):
            write_native(read_native(path), path)
            assert path.read_bytes() == whole


def test_a_damaged_version_1_file_is_refused(path):
    path.write_bytes((VERSION_1 / "model.safetensors").read_bytes()[:-1] + b"\x55")
    with pytest.raises(InputError, match="checksum"):
        read_native(path)


@pytest.mark.parametrize("extra", [[Dropout(0.1, seed=-1)], [Dropout(0.1, seed=2**40)], [Identity()] * 500])
def test_a_model_that_could_not_be_loaded_again_replaces_no_file(tmp_path, extra):
    model, path = random_model(), tmp_path / "model.safetensors"
    write_model(model, path)
    network = Network(model.network.input_shape, Series(*extra, *model.network.root.layers))
    with pytest.raises(InputError, match="spec"):
        write_model(replace(model, network=network), path)
    assert read_model(path).network.spec == model.network.spec
