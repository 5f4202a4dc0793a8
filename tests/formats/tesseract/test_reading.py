from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from rapidfuzz.distance import Levenshtein

import lstmnet
from lstmnet.decoding import Language, word_graph
from lstmnet.decoding.dictionary import Dictionaries
from lstmnet.errors import InputError
from lstmnet.formats.tesseract import read_traineddata
from lstmnet.formats.tesseract.container import join_components
from lstmnet.formats.tesseract.importing import import_network
from lstmnet.formats.tesseract.tree import MAX_LAYERS, Node, Weights, write_tree
from lstmnet.lines.fonts import Font
from lstmnet.network import Activation
from lstmnet.recognizer import Recognizer
from tests.formats.tesseract.models import components_of, random_model, refusal, run, speckled, stock, written


@pytest.mark.parametrize(
    ("language", "font", "text"),
    [
        ("eng", "DejaVu Sans", "The archive lends 245 maps (and one globe)."),
        ("ara", "Noto Naskh Arabic", "يضم الفهرس الجديد 245 كتابا في التاريخ"),
        ("heb", "DejaVu Sans", "הגשר הזה נבנה בשנת 1893 מאבן ומברזל"),
        ("hin", "Noto Sans Devanagari", "यह पुल पत्थर और लोहे से बनाया गया था।"),
        ("chi_sim", "Noto Sans CJK JP", "学校位于老市场和火车站之间"),
        ("kor", "Noto Sans CJK JP", "나는 편지를 두 번 읽고 서랍에 넣었다."),
    ],
)
def test_stock_models_read_their_script(language, font, text):
    family, file = run("fc-match", "--format=%{family}\n%{file}", font).stdout.split("\n")
    if font not in family:
        pytest.skip(f"{font} is not installed")
    image = Font(Path(file)).draw(text, language in ("ara", "heb"))
    read = lstmnet.load(stock(language)).recognize(image).text
    assert Levenshtein.distance(read.replace(" ", ""), text.replace(" ", "")) <= 1


def test_a_vertical_model_reads_a_column_upright_or_turned_and_refuses_several(tmp_path):
    family, file = run("fc-match", "--format=%{family}\n%{file}", "Noto Sans CJK JP").stdout.split("\n")
    if "Noto Sans CJK JP" not in family:
        pytest.skip("Noto Sans CJK JP is not installed")
    text, image = "川の向こうに古い寺があります", Image.new("L", (48, 516), 255)
    for place, character in enumerate(text):
        ImageDraw.Draw(image).text((24, 24 + 36 * place), character, 0, ImageFont.truetype(file, 36), "mm")
    column, model = np.asarray(image), lstmnet.load(stock("jpn_vert"))
    upright, turned, *pages = model.recognize(
        [column, np.rot90(column), np.tile(column, 2), np.tile(column, 20)]
    )
    assert upright.text == turned.text == text
    centres = [(each.left + each.right) / 2 for each in upright.characters]
    assert np.median(abs(centres - (24 + 36 * np.arange(len(text))))) < 4
    assert all("several lines" in each.error for each in pages)
    model.save(tmp_path / "renamed.traineddata")
    assert lstmnet.load(tmp_path / "renamed.traineddata").recognize(column).text == text
    assert "several lines" in lstmnet.load(stock("jpn")).recognize([column])[0].error


def test_stock_english_is_what_combine_tessdata_lists():
    model = read_traineddata(stock("eng"))
    assert model.network.spec == "[1,36,0,1 Ct3,3,16 Mp3,3 Lfys48 Lfx96 Lrx96 Lfx192 O1c111]"
    assert model.network.is_int8 and model.preprocessing.style == "tesseract"
    assert [model.alphabet.units.index(letter) for letter in "library"] in model.language.dictionaries.words


def test_int8_relu_and_linear_layers_become_clips():
    def dense(kind, scales):
        return Node(kind, 1, 1, weights=[Weights(np.ones((1, 2), np.int8), scales)])

    def activations(scales):
        nodes = [Node("Input", 4, 1, (1, 4, 0, 1, 0)), dense("Relu", scales), dense("Linear", scales)]
        return [
            layer.activation for layer in import_network(Node("Series", 4, 1, children=nodes)).root.layers
        ]

    assert activations(None) == [Activation.RELU, Activation.LINEAR]
    assert activations(np.ones(1)) == [Activation.UNIT_CLIP, Activation.SYMMETRIC_CLIP]


def test_an_alphabet_inside_the_lstm_component_is_found(tmp_path):
    model = random_model("Lfys2 O1c")
    path = written(model, tmp_path)
    apart, components = read_traineddata(path), components_of(path)
    at = components["lstm"].index(model.network.spec.encode()) - 4
    tree, rest = components["lstm"][:at], components["lstm"][at:]
    lstm = tree + components["lstm-unicharset"] + rest + components["lstm-recoder"]
    path.write_bytes(b"".join(join_components({"lstm": [lstm]})))
    assert read_traineddata(path).alphabet == apart.alphabet


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is not a model"),
        (b"<!DOCTYPE html><html>", "is not a model"),
        (b"PK\3\4", "zip"),
        (b"\x18\0\0\0", "cut short"),
        (b"".join(join_components({"config": [b"a 1\n"]})), "no LSTM network"),
        (b"\0\6\0\0\0Series", "--traineddata"),
    ],
)
def test_other_files_are_named_for_what_they_are(tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    assert cause in refusal(tmp_path / "file")


def test_deep_and_large_trees_are_refused(tmp_path):
    deep = leaf = Node("Maxpool", 1, 1, (1, 1))
    for _ in range(100):
        deep = Node("RTLReversed", 1, 1, children=[deep])
    for tree in (deep, Node("Series", 1, 1, children=[leaf] * MAX_LAYERS)):
        (tmp_path / "file").write_bytes(b"".join(join_components({"lstm": write_tree(tree)})))
        assert "layers or nests" in refusal(tmp_path / "file")


@pytest.fixture(params=["float", "int8"])
def complete(request, tmp_path):
    int8 = request.param == "int8"
    model = random_model(f"Ct3,3,2 Mp2,2 L2f2 Lfys2 Lbx2 {'O1c' if int8 else 'LS2'}")
    words = word_graph(["bad", "badge", "cafe"], model.alphabet)
    network = model.network.to_int8() if int8 else model.network
    return written(
        replace(model, network=network, language=Language(dictionaries=Dictionaries(words))), tmp_path
    )


def test_truncated_files_are_refused(complete):
    content = complete.read_bytes()
    for size in range(0, content.rindex(b"lstmnet"), 37):
        complete.write_bytes(content[:size])
        refusal(complete)


def test_mutated_files_are_refused_or_usable(complete):
    content, random, image, refused = complete.read_bytes(), np.random.default_rng(0), speckled(16), 0
    for _ in range(400):
        number = int(random.choice([0, 1, 2, 3, 2**31 - 1, 2**32 - 1, random.integers(2**32)]))
        patch, at = number.to_bytes(4, "little")[: random.choice([1, 4])], random.integers(len(content) - 4)
        complete.write_bytes(content[:at] + patch + content[at + len(patch) :])
        try:
            model = read_traineddata(complete)
        except InputError:
            refused += bool(refusal(complete))
        else:
            assert 0 <= Recognizer(model).recognize(image, threads=1).confidence <= 1
    assert 40 < refused < 360
