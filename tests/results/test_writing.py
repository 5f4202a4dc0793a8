import json

import pytest
from lxml import etree, html
from numpy.testing import assert_array_equal
from PIL import Image

import lstmnet
from lstmnet.decoding import Character, Reading
from lstmnet.errors import InputError
from lstmnet.lines.sources import find_lines
from lstmnet.results.destination import Destination
from lstmnet.results.writing import PAGE_FORMATS, write_results
from tests.document.layouts import LAYOUT, REGIONS, geometry, regions
from tests.document.schemas import assert_valid
from tests.lines.samples import (
    alto_box,
    alto_line,
    alto_xml,
    coords,
    data,
    equiv,
    inputs,
    page,
    page_line,
    page_region,
    page_xml,
    pair,
    save,
    stripes,
    write,
)

TEXT = "<b> &é-"


def recognize(format, destination, *paths, text=TEXT):
    """As if every line read `text`, at ten pixels a character."""
    characters = [Character(each, 0.9, 10 * index, 10 * index + 10) for index, each in enumerate(text)]
    results = (
        (
            line,
            Reading(line.source, error=line.problem)
            if line.problem
            else Reading(line.source, text, 0.5, characters),
        )
        for line in find_lines(paths, transcribed=False, blank_pages=format in PAGE_FORMATS)
    )
    write_results(results, format, Destination(destination, paths))
    return destination


def find(path, name):
    return list(etree.parse(path).iter(f"{{*}}{name}"))


def written_texts(path):
    return [line.text_line.text for line in inputs(path)]


def without_text(path):
    root = etree.parse(path).getroot()
    etree.strip_elements(root, *(f"{{*}}{name}" for name in ("TextEquiv", "Word", "String", "SP", "HYP")))
    etree.strip_elements(root, *(f"{{*}}{name}" for name in ("Metadata", "Description")))
    root.find(".//{*}Page").attrib.pop("imageFilename", None)
    return [(node.tag, dict(node.items()), (node.text or "").strip()) for node in root.iter()]


def test_text_keeps_a_row_for_an_unreadable_file(tmp_path, capsysbinary):
    image = pair(tmp_path, "a", "")
    recognize("text", None, image, tmp_path / "missing.png", image)
    assert capsysbinary.readouterr().out.decode() == f"{TEXT}\n\n{TEXT}\n"


def test_json_positions_are_those_of_the_page(tmp_path):
    path = recognize("json", tmp_path / "out.json", page(tmp_path, page_xml()), pair(tmp_path, "a", ""))
    rows = [json.loads(row) for row in path.read_bytes().splitlines()]
    assert [row["characters"][1]["left"] for row in rows] == [20, 20, 40, 10]
    assert rows[2]["source"].endswith("scan.xml#c")


@pytest.mark.parametrize("format", PAGE_FORMATS)
@pytest.mark.parametrize("given", ["page", "alto", "image"])
def test_written_pages_read_back(format, given, tmp_path):
    folder = tmp_path / "in"
    source = (
        pair(folder, "scan", "")
        if given == "image"
        else page(folder, page_xml() if given == "page" else alto_xml())
    )
    written = inputs(recognize(format, tmp_path / "else/where/out.xml", source))
    for line, original in zip(written, inputs(source), strict=True):
        assert line.text_line.text == TEXT
        assert_array_equal(line.image(), original.image())


@pytest.mark.parametrize("format", ["page", "alto"])
@pytest.mark.parametrize("text", [TEXT, "", "\x01"])
def test_output_is_valid(format, text, corpora, tmp_path):
    page(tmp_path / "in/1", page_xml())
    page(tmp_path / "in/2", alto_xml(alto_line("a", '<String CONTENT="a"/><HYP CONTENT="-"/>')))
    page(tmp_path / "in/blank", page_xml(""))
    pair(tmp_path / "in", "line", "")
    written = sorted(recognize(format, tmp_path / "out", tmp_path / "in", text=text).rglob("*.xml"))
    names = [path.relative_to(tmp_path / "out").as_posix() for path in written]
    assert names == ["1/scan.xml", "2/scan.xml", "blank/scan.xml", "line.xml"]
    for path in written:
        assert_valid(path, corpora)


@pytest.mark.parametrize(
    ("format", "name"),
    [
        ("alto", "handwriting_fr19/test/01R_P1S3SS1P019_008.xml"),
        ("page", "page_ocrd/GT-PAGE/clauren_mimil_1815_0023.xml"),
        ("page", "page_transkribus/170025120000003,0074.xml"),
    ],
)
def test_real_pages_change_only_their_text(format, name, corpora, tmp_path):
    written = recognize(format, tmp_path / "same.xml", corpora / name)
    assert without_text(written) == without_text(corpora / name)
    assert set(written_texts(written)) == {TEXT}
    assert_valid(written, corpora)


@pytest.mark.parametrize(
    ("format", "other", "name"),
    [
        ("page", "alto", None),
        ("page", "alto", "page_ocrd/GT-PAGE/clauren_mimil_1815_0023.xml"),
        ("page", "alto", "page_transkribus/170025120000003,0074.xml"),
        ("alto", "page", "xml_escriptorium/alto/0002.xml"),
    ],
)
def test_a_round_trip_keeps_regions_identifiers_and_order(format, other, name, corpora, tmp_path):
    original = corpora / name if name else page(tmp_path, LAYOUT)
    there = recognize(other, tmp_path / "there.xml", original)
    back = recognize(format, tmp_path / "back.xml", there)
    for path in there, back:
        assert_valid(path, corpora)
        assert regions(path) == regions(original)
        assert geometry(path) == geometry(original)


def test_hocr_keeps_regions_identifiers_and_order(tmp_path):
    written = recognize("hocr", tmp_path / "out.html", page(tmp_path, LAYOUT))
    areas = html.parse(written).xpath("//*[@class='ocr_page']/*")
    found = [(area.get("id"), area.xpath(".//*[@class='ocr_line']/@id")) for area in areas]
    assert found == [(name, lines) for name, _, _, lines in REGIONS]
    assert [area.get("class") for area in areas[:3]] == ["ocr_carea", "ocr_separator", "ocr_float"]
    assert areas[0].get("title") == "bbox 20 115 140 158"


def test_a_page_without_lines_keeps_its_regions_in_pixels(tmp_path):
    blocks = f'<Illustration ID="plate" {alto_box(10, 20, 400, 50, scale=4)}/>'
    source = page(tmp_path, alto_xml(blocks=blocks, unit="inch1200", size=(1200, 800)))
    written = recognize("page", tmp_path / "out.xml", source)
    assert regions(written) == [("plate", "Image", None, [])]
    assert geometry(written) == [[[10, 20], [300, 20], [300, 50], [10, 50]]]


def test_a_page_is_written_before_later_ones_are_read(tmp_path):
    for name in "abc":
        page(tmp_path / "in" / name, page_xml(), f"{name}.xml")

    def results():
        for line in inputs(tmp_path / "in"):
            if "c.xml" in line.source:
                assert (tmp_path / "out/a/a.xml").exists()
            yield line, Reading(line.source)

    write_results(results(), "alto", Destination(tmp_path / "out", [tmp_path / "in"]))
    assert (tmp_path / "out/c/c.xml").exists()


def test_page_words_and_regions_hold_no_old_text(tmp_path):
    glyph = f'<Glyph id="g">{coords(10, 20, 20, 50)}{equiv("old")}</Glyph>'
    words = [f'<Word id="same">{coords(11, 22, 41, 48)}{glyph}{equiv("old")}</Word>']
    words += [f'<Word id="word_1">{coords(150, 20, 200, 50)}{equiv("old")}</Word>']
    body = page_region("r", page_line("a", "".join(words) + equiv("old")) + page_line("b") + equiv("old"))
    written = recognize("page", tmp_path / "out.xml", page(tmp_path, page_xml(f"<!-- note -->{body}")))
    assert b"old" not in written.read_bytes()
    assert b"<!-- note -->" in written.read_bytes()
    kept, new = find(written, "Word")[:2]
    assert (kept.get("id"), kept[0].get("points")) == ("same", "10,20 40,20 40,50 10,50")
    assert (new[0].get("points"), new[1].get("conf")) == ("50,20 80,20 80,50 50,50", "0.9000")
    assert find(written, "Unicode")[-1].text == f"{TEXT}\n{TEXT}"


def test_alto_keeps_its_unit_its_styles_and_its_hyphen(tmp_path):
    box = alto_box(10, 20, 40, 50, scale=4)
    content = f'<String CONTENT="old" SUBS_CONTENT="older" STYLE="bold" {box}/><HYP CONTENT="¬"/>'
    xml = alto_xml(alto_line("a", content, scale=4), unit="inch1200", size=(1200, 800))
    written = recognize("alto", tmp_path / "out.xml", page(tmp_path, xml))
    kept, new = find(written, "String")
    assert (kept.get("STYLE"), kept.get("SUBS_CONTENT")) == ("bold", None)
    assert [new.get(name) for name in ("CONTENT", "HPOS", "WIDTH", "WC")] == ["&é", "200", "120", "0.9000"]
    assert written_texts(written) == [TEXT]


def test_nothing_points_at_words_that_are_gone(corpora, tmp_path):
    words = [f'<Word id="w{n}">{coords(150 + n, 20, 200, 50)}{equiv("old")}</Word>' for n in (1, 2)]
    ends = '<SourceRegionRef regionRef="w1"/><TargetRegionRef regionRef="w2"/>'
    line = page_line("a", "".join(words), 'custom="readingOrder {index:0;} abbrev {offset:0; length:3;}"')
    body = f'<Relations><Relation id="x" type="join">{ends}</Relation></Relations>{page_region("r", line)}'
    written = recognize("page", tmp_path / "page.xml", page(tmp_path, page_xml(body)))
    assert not find(written, "Relations")
    assert find(written, "TextLine")[0].get("custom") == "readingOrder {index:0;}"

    order = (
        '<ReadingOrder><OrderedGroup ID="g"><ElementRef ID="e" REF="sb sa"/></OrderedGroup></ReadingOrder>'
    )
    lines = "".join(alto_line(name, f'<String ID="s{name}" CONTENT="old"/>') for name in "ab")
    written = recognize("alto", tmp_path / "alto.xml", page(tmp_path, alto_xml(lines, order=order)))
    assert regions(written)[0][3] == ["b", "a"]
    assert_valid(written, corpora)


@pytest.mark.parametrize(
    ("format", "xml", "step"),
    [
        ("page", page_xml(), "MetadataItem"),
        ("page", page_xml(version="2013-07-15"), "Comments"),
        ("page", alto_xml(), "MetadataItem"),
        ("alto", page_xml(), "Processing"),
        ("alto", alto_xml(), "Processing"),
        ("alto", alto_xml(version=2), "OCRProcessing"),
        ("hocr", page_xml(), "head"),
    ],
    ids=range(7),
)
def test_the_program_and_its_latest_model_are_named(format, xml, step, corpora, tmp_path):
    path = page(tmp_path, xml)
    for name in "first", "<a&b>":
        results = [(line, Reading(line.source, "x", 0.5)) for line in inputs(path)]
        write_results(
            results, format, Destination(path := tmp_path / f"{len(name)}.xml", []), model_name=name
        )
    [element] = find(path, step)
    stated = " ".join(element.xpath(".//text() | .//@*"))
    assert all(part in stated for part in ("lstmnet", lstmnet.__version__, "<a&b>"))
    assert b"first" not in path.read_bytes()
    if format != "hocr" and step != "OCRProcessing":
        assert_valid(path, corpora)


def test_an_image_keeps_its_name_while_that_leads_to_it(tmp_path):
    source = page(tmp_path, page_xml(), "page/scan.xml")
    for place, name in (("new", "scan.png"), ("new/deeper", "../../scan.png")):
        written = recognize("page", tmp_path / place / "scan.xml", source)
        assert find(written, "Page")[0].get("imageFilename") == name


@pytest.mark.parametrize("format", PAGE_FORMATS)
def test_results_find_their_page_of_a_tiff(format, tmp_path):
    frames = [stripes(seed) for seed in range(3)]
    tiff = save(
        tmp_path / "in/a.tif", frames[0], save_all=True, append_images=map(Image.fromarray, frames[1:])
    )
    for line, frame in zip(inputs(recognize(format, tmp_path / "out", tiff)), frames, strict=True):
        assert_array_equal(line.image(), frame)


def test_pages_without_lines_keep_their_place_in_hocr(tmp_path):
    for name in "abcd":
        page(tmp_path / name, page_xml("" if name in "ac" else None))
    written = recognize("hocr", tmp_path / "out.hocr", *(tmp_path / name for name in "cbad"))
    titles = html.parse(written).xpath("//*[@class='ocr_page']/@title")
    assert [title.split('"')[1] for title in titles] == [f"{name}/scan.png" for name in "cbad"]


def test_hocr_is_html_and_xml_with_a_page_for_each_input(tmp_path):
    written = recognize("hocr", tmp_path / "out.html", page(tmp_path, page_xml()), pair(tmp_path, "a", ""))
    for tree in html.parse(written), etree.parse(written):
        pages = tree.xpath("//*[@class='ocr_page']")
        assert [each.get("title") for each in pages] == [
            'image "scan.png"; bbox 0 0 300 200; ppageno 0',
            'image "a.png"; bbox 0 0 120 24; ppageno 1',
        ]
        line = pages[0].xpath(".//*[@class='ocr_line']")[0]
        assert "".join(line.itertext()).split() == TEXT.split()
        assert line[1].get("title") == "bbox 50 20 80 50; x_wconf 90"


def test_results_among_the_data_do_not_displace_its_transcriptions(tmp_path):
    page(tmp_path, page_xml(page_region("r", page_line("a") + page_line("b", ""))))
    pair(tmp_path, "line", "truth")
    recognize("alto", tmp_path / "out", tmp_path)
    assert [line.text for line in data(tmp_path)] == ["truth", "a", None]
    assert written_texts(tmp_path / "out") == [TEXT] * 3


def test_equal_names_do_not_replace_each_other(tmp_path):
    images = [save(tmp_path / name, stripes()) for name in ("x/a.png", "y/a.png", "y/a.tif")]
    written = recognize("page", tmp_path / "out", *images)
    assert sorted(path.name for path in written.iterdir()) == ["a-2.xml", "a-3.xml", "a.xml"]


def test_several_pages_need_a_folder(tmp_path):
    images = [pair(tmp_path, name, "") for name in "ab"]
    for destination in None, tmp_path / "out.xml":
        with pytest.raises(InputError, match="give -o a folder"):
            recognize("alto", destination, *images)
    assert not (tmp_path / "out.xml").exists()


@pytest.mark.parametrize(
    ("format", "name"),
    [
        ("page", "."),
        ("alto", "."),
        ("alto", "scan.xml"),
        ("text", "scan.xml"),
        ("json", "scan.png"),
        ("text", "a.gt.txt"),
    ],
)
def test_inputs_are_never_replaced(format, name, tmp_path):
    page(tmp_path, page_xml())
    pair(tmp_path, "a", "truth")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=r"also an input|holds (an image|ground truth)"):
        recognize(format, tmp_path / name, tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_list_is_not_replaced(tmp_path):
    pair(tmp_path, "a", "")
    listing = write(tmp_path / "list.tsv", "a.png")
    with pytest.raises(InputError, match=r"also an input|holds (an image|ground truth)"):
        recognize("text", listing, listing)
