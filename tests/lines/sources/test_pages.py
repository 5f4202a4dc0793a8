import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from lstmnet.document import files
from lstmnet.errors import InputError
from tests.lines.samples import (
    BOXES,
    alto_line,
    alto_xml,
    coords,
    crop,
    data,
    equiv,
    hocr,
    inputs,
    page,
    page_line,
    page_pixels,
    page_region,
    page_xml,
    pair,
    save,
    texts,
    write,
)

ABC = list(BOXES)


def assert_whole_page(lines):
    assert [line.text for line in lines] == ABC
    for line in lines:
        assert_array_equal(line.image(), crop(line.text))


@pytest.mark.parametrize(
    "xml",
    [
        page_xml(),
        page_xml(version="2013-07-15"),
        "\ufeff" + page_xml().replace("\n", "\r\n"),
        page_xml().replace("UTF-8", "UTF-16").encode("utf-16"),
        alto_xml(),
        alto_xml("".join(alto_line(name, attributes='BASELINE="45"') for name in BOXES), version=2),
        alto_xml("".join(alto_line(name, scale=4) for name in BOXES), unit="inch1200", size=(1200, 800)),
        hocr(),
    ],
    ids=["2019", "2013", "windows", "utf-16", "alto 4", "alto 2", "inch1200", "hocr"],
)
def test_versions_and_units(xml, tmp_path):
    page(tmp_path, xml)
    assert_whole_page(data(tmp_path))


def test_page_2010_has_point_elements(tmp_path):
    corners = "".join(f'<Point x="{x}" y="{y}"/>' for x, y in [(10, 20), (210, 20), (210, 50), (10, 50)])
    text = "<TextEquiv><PlainText>a</PlainText><Unicode/></TextEquiv>"
    line = f"<TextLine><Coords>{corners}</Coords>{text}</TextLine>"
    [found] = data(page(tmp_path, page_xml(page_region("r", line), version="2010-03-19")))
    assert found.text == "a"
    assert_array_equal(found.image(), crop("a"))


def test_units_without_a_page_size_take_the_resolution(tmp_path):
    path = page(tmp_path, alto_xml(alto_line("a", scale=2), unit="mm10", size=None))
    with pytest.raises(InputError, match="states no resolution"):
        data(path)[0].image()
    save(tmp_path / "scan.png", page_pixels(), dpi=(127, 127))
    assert_allclose(data(path)[0].image(), crop("a"), atol=2)


def test_an_image_of_other_proportions_is_refused(tmp_path):
    with pytest.raises(InputError, match="is 300 x 200 but the page is 300 x 300"):
        data(page(tmp_path, page_xml(size=(300, 300))))[0].image()


def test_it_is_not_guessed_which_page_of_a_tiff_is_meant(tmp_path):
    save(tmp_path / "scan.tif", page_pixels(), save_all=True, append_images=[Image.new("L", (300, 200))])
    with pytest.raises(InputError, match="holds 2 pages"):
        data(write(tmp_path / "scan.xml", page_xml()))[0].image()


def word(content):
    return f"<Word>{coords(0, 0, 1, 1)}{content}</Word>"


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (equiv("guess", 'index="10"') + equiv("truth", 'index="2"'), "truth"),
        (word(equiv("two")) + word(equiv("words")) + equiv(""), "two words"),
        (word(equiv("word")) + equiv("line"), "line"),
        (word(f"<Glyph>{equiv('a')}</Glyph><Glyph>{equiv('b')}</Glyph>"), "ab"),
        (word(equiv("half")) + word(""), None),
        (equiv("\n  e&#x301; &amp;<!-- x -->\n  <![CDATA[<b>]]>\n"), "\u00e9 & <b>"),
        ("", None),
    ],
)
def test_page_text(content, text, tmp_path):
    path = page(tmp_path, page_xml(page_region("r", page_line("a", content))))
    [line] = data(path)
    assert (line.text, line.problem is None) == (text, text is not None)
    assert_array_equal(inputs(path)[0].image(), crop("a"))


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ('<String CONTENT="a"/><SP/><String CONTENT="b"/><String CONTENT=","/><SP/>', "a b,"),
        ('<String CONTENT="a"/><String CONTENT="b"/>', "a b"),
        ('<String CONTENT="in" SUBS_CONTENT="inside"/><HYP CONTENT="⸗"/>', "in⸗"),
        ('<String CONTENT="in"/><HYP CONTENT="&#173;"/>', "in-"),
        ('<String CONTENT="in-"/><HYP CONTENT="-"/>', "in-"),
    ],
)
def test_alto_text(content, text, tmp_path):
    assert texts(page(tmp_path, alto_xml(alto_line("a", content)))) == [text]


def test_page_reading_order(tmp_path):
    order = """<ReadingOrder><OrderedGroup><RegionRefIndexed index="10" regionRef="rb"/>
        <UnorderedGroupIndexed index="2"><RegionRef regionRef="table"/></UnorderedGroupIndexed>
        </OrderedGroup></ReadingOrder>"""
    a, b, c = (page_region(f"r{name}", page_line(name)) for name in BOXES)
    assert (
        texts(page(tmp_path, page_xml(f'{order}{a}{b}<TableRegion id="table">{c}</TableRegion>')))
        == ABC[::-1]
    )
    lines = [
        page_line(name, None, f'custom="readingOrder {{index:{n};}}"')
        for name, n in zip(ABC, "201", strict=True)
    ]
    assert texts(page(tmp_path, page_xml(page_region("r", "".join(lines))))) == list("bca")


def test_alto_reading_order(tmp_path):
    links = {"a": "", "b": 'IDNEXT="Ba"', "c": 'IDNEXT="Bb"'}
    blocks = "".join(f'<TextBlock ID="B{name}" {links[name]}>{alto_line(name)}</TextBlock>' for name in BOXES)
    assert texts(page(tmp_path, alto_xml(blocks=blocks))) == list("cba")
    group = '<OrderedGroup><ElementRef REF="Bb"/><ElementRef REF="c"/></OrderedGroup>'
    order = f"<ReadingOrder>{group}</ReadingOrder>"
    assert texts(page(tmp_path, alto_xml(blocks=blocks, order=order))) == list("bca")


@pytest.mark.parametrize(
    ("xml", "written", "image"),
    [
        ("p.xml", r"C:\Scans\SCAN.PNG", "scan.png"),
        ("page/p.xml", "scan.png", "scan.png"),
        ("p.xml", "scan.jpg", "Scan.tif"),
        ("page/p.xml", "", "P.png"),
        ("p.page.xml", "wrong.png", "p.png"),
        ("text/p.xml", "images/scan.png", "images/scan.png"),
        ("p.xml", "file:///elsewhere/my%20scan.png", "my scan.png"),
        ("page/p.xml", "scan.png", "images/scan.png"),
        ("p.xml", "scan.tif", "JPG/scan.png"),
        ("alto/book/p.xml", "", "scans/book/p.png"),
        ("alto/p.xml", "scan.png", "Bilder/scan.png"),
    ],
)
def test_the_image_is_found_and_is_not_a_line_itself(xml, written, image, tmp_path):
    save(tmp_path / image, page_pixels())
    path = write(tmp_path / xml, page_xml(image=written))
    for lines in data(tmp_path), inputs(tmp_path), data(path), inputs(tmp_path / image, path):
        assert_whole_page(lines)


def test_another_books_image_is_not_taken_for_a_missing_one(tmp_path):
    save(tmp_path / "book2/scan.png", page_pixels())
    assert "was not found" in texts(write(tmp_path / "book1/p.xml", page_xml()))[0]
    save(tmp_path / "book3/scan.png", page_pixels())
    assert "was not found" in texts(write(tmp_path / "page/p.xml", page_xml()))[0]


@pytest.mark.parametrize("name", ["p.pdf", "../docs/p.pdf", ""])
def test_a_pdf_serves_as_the_image_unless_its_page_is_saved_as_one(name, tmp_path):
    write(tmp_path / "a" / (name or "p.pdf"), "%PDF-1.4")
    path = write(tmp_path / "a/p.xml", page_xml(image=name))
    with pytest.raises(InputError, match=r"p\.pdf is a damaged PDF"):
        data(path)[0].image()
    save(tmp_path / "a/p.png", page_pixels())
    assert_whole_page(data(path))


def test_a_page_in_both_formats_is_read_once_from_the_one_with_text(tmp_path):
    page(tmp_path, alto_xml(), "alto/scan.xml")
    write(tmp_path / "page/scan.xml", page_xml(page_region("r", page_line("a", ""))))
    write(tmp_path / "mets.xml", "<mets/>")
    pair(tmp_path, "z", "z")
    assert texts(tmp_path) == [*ABC, "z"]


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        (page_xml()[:-20], "not well-formed"),
        ("", "not well-formed"),
        ("<TEI/>", "not PAGE, ALTO or hOCR"),
        (page_xml(image="gone.png"), "gone.png was not found"),
        (page_xml().replace("10,20 ", "10,nan "), "not pairs of x and y"),
        (page_xml().replace("10,20 ", "1,1 " * 20_000), "more than 20000 points"),
        (page_xml(page_region("r", f"<TextLine>{equiv('a')}</TextLine>")), "no outline"),
        (page_xml("<a>" * 300 + "</a>" * 300), "not well-formed"),
        (hocr()[:-40], "cut short"),
    ],
    ids=range(9),
)
def test_bad_pages_name_their_cause(xml, cause, tmp_path):
    assert cause in texts(page(tmp_path, xml, "p.xml"))[0]


def test_the_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_XML_BYTES", 100)
    assert "larger than the limit" in texts(page(tmp_path, page_xml()))[0]


def test_entities_bring_in_no_file_and_do_not_explode(tmp_path):
    secret = write(tmp_path / "secret.txt", "secret")
    nested = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    for entities in f'<!ENTITY e9 SYSTEM "{secret.as_uri()}">', f'<!ENTITY e0 "ha">{nested}':
        xml = page_xml(page_region("r", page_line("a", equiv("a &e9;"))))
        [line] = data(page(tmp_path, xml.replace("<PcGts", f"<!DOCTYPE PcGts [{entities}]><PcGts")))
        assert line.text is None
        assert "not well-formed" in line.problem


@pytest.mark.filterwarnings("ignore:::PIL")  # One scan has damaged EXIF.
@pytest.mark.parametrize("name", ["handwriting_fr19/test", "page_ocrd", "page_transkribus"])
def test_real_pages_give_all_their_lines(name, corpora):
    files = [path for path in sorted((corpora / name).rglob("*.xml")) if path.parent.name != "xml_only"]
    lines = [line for line in data(corpora / name) if "xml_only" not in line.source]
    assert len(lines) == sum(path.read_bytes().count(b"</TextLine>") for path in files)
    assert all(line.text and np.ptp(line.image()) > 30 for line in lines)


def test_real_pages_are_the_same_in_page_and_alto(corpora):
    folder = corpora / "xml_escriptorium"
    as_page, as_alto = data(folder / "page"), data(folder / "alto")
    assert len(as_page) == len(data(folder)) == 43
    for one, other in zip(as_page, as_alto, strict=True):
        assert one.text == other.text
        assert_array_equal(one.image(), other.image())
