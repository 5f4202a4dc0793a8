"""Files of several pages, hOCR, and pages that several files describe."""

import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from lstmnet.decoding import Reading
from lstmnet.document import files
from lstmnet.results.destination import Destination
from lstmnet.results.writing import write_results
from tests.lines.samples import (
    alto_line,
    alto_xml,
    crop,
    data,
    hocr,
    hocr_line,
    hocr_page,
    inputs,
    page,
    page_line,
    page_pixels,
    page_region,
    page_xml,
    pair,
    save,
    stripes,
    texts,
    write,
)

SHEETS = [page_pixels(), 255 - page_pixels()]


def alto_book(numbers, image):
    pages = (
        f'<Page ID="p{name}" PHYSICAL_IMG_NR="{number}" WIDTH="300" HEIGHT="200"><PrintSpace>'
        f'<TextBlock ID="b{name}">{alto_line(name)}</TextBlock></PrintSpace></Page>'
        for name, number in zip("ab", numbers, strict=True)
    )
    head = alto_xml().partition("<Layout>")[0].replace("scan.png", image)
    return f"{head}<Layout>{''.join(pages)}</Layout></alto>"


def hocr_book(*images):
    titles = (f'image "{image}"; ppageno {number}' for number, image in enumerate(images))
    return hocr(*(hocr_page(hocr_line(name), title) for name, title in zip("ab", titles, strict=True)))


def save_sheets(folder, *names):
    if len(names) == 1:
        save(folder / names[0], SHEETS[0], save_all=True, append_images=[Image.fromarray(SHEETS[1])])
    else:
        for name, sheet in zip(names, SHEETS, strict=True):
            save(folder / name, sheet)


def assert_both_sheets(lines):
    first, second = lines
    assert_array_equal(first.image(), crop("a"))
    assert_array_equal(second.image(), 255 - crop("b"))


@pytest.mark.parametrize("format", ["alto", "page", "hocr"])
@pytest.mark.parametrize(
    ("xml", "images"),
    [
        (alto_book([1, 2], "scan.tif"), ["scan.tif"]),
        (alto_book([0, 1], "scan.tif"), ["scan.tif"]),
        (alto_book([1, 1], ""), ["book.tif"]),
        (alto_book([1, 2], "p9.png"), ["p9.png", "p10.png"]),
        (alto_book([1, 2], "book.pdf"), ["book-01.png", "book-02.png"]),
        (hocr_book("scan.tif", "scan.tif"), ["scan.tif"]),
        (hocr_book("x.png", "y.png"), ["x.png", "y.png"]),
    ],
    ids=range(7),
)
def test_each_page_of_a_file_gets_its_own_image_and_keeps_it(xml, images, format, tmp_path):
    save_sheets(tmp_path / "in", *images)
    write(tmp_path / "in/book.xml", xml)
    assert_both_sheets(lines := data(tmp_path / "in"))
    results = [(line, Reading(line.source, "new", 0.5)) for line in lines]
    write_results(results, format, Destination(tmp_path / "else/out", [tmp_path / "in"]))
    assert_both_sheets(written := inputs(tmp_path / "else/out"))
    assert [line.text_line.text for line in written] == ["new", "new"]
    assert texts(tmp_path) == ["a", "b"]


def test_one_image_does_not_serve_for_several_pages(tmp_path):
    first, second = texts(page(tmp_path, alto_book([1, 2], "scan.png")))
    assert first == "a"
    assert "image for page 2 was not found" in second


def test_hocr_as_programs_write_it(tmp_path):
    def word(text):
        return f"<span class='ocrx_word'>\n  {text}\n</span>"

    letters = "<span class='ocrx_cinfo'>é</span>\n <span class='ocrx_cinfo'>&lt;</span>"
    first = hocr_line("a", word(letters) + word("<em>b</em>"), "; baseline 0.01 -8")
    second = hocr_line("b", f"{word('<ins>x</ins><del>y</del>')}&nbsp;typed<br>").replace(
        "ocr_line", "ocr_header"
    )
    blocks = f"<div class='ocr_carea' id='r'><p class='ocr_par'>{first}<p class='ocr_par'>{second}</div>"
    path = page(tmp_path, "\ufeff" + hocr(hocr_page(blocks)), "scan.HTML")
    write(tmp_path / "index.html", "<html>A web page</html>")
    assert texts(tmp_path) == ["é< b", "x typed"]
    [region] = files.read(str(path)).regions
    assert (region.id, region.lines[0].baseline.tolist()) == ("r", [[10, 42], [210, 44]])


def lines_xml(*names, image="scan.png"):
    return page_xml(page_region("r", "".join(page_line(*each) for each in names)), image)


def test_a_page_counts_once_but_its_parts_all_count(tmp_path):
    paths = [
        page(tmp_path, lines_xml(("a",), ("b", "")), "1/scan.xml"),
        page(tmp_path, lines_xml("a", "b"), "2/other.xml"),
        page(tmp_path, lines_xml("c"), "3/scan.xml"),
        page(tmp_path, page_xml(""), "4/scan.xml"),
    ]
    assert texts(tmp_path) == texts(*paths) == list("abc")
    assert len(inputs(*paths)) == 5  # Each named file gets its result.


def workspace(folder, pages):
    paths = [path for each in pages for path in each]
    listed = "".join(f'<file ID="{n}"><FLocat xlink:href="{path}"/></file>' for n, path in enumerate(paths))
    pointers = ("".join(f'<fptr FILEID="{paths.index(path)}"/>' for path in each) for each in pages)
    divisions = "".join(f'<div ORDER="{9 - n}">{each}</div>' for n, each in enumerate(pointers))
    content = (
        f'<fileSec><fileGrp>{listed}</fileGrp></fileSec><structMap TYPE="PHYSICAL"><div>{divisions}</div>'
    )
    namespaces = 'xmlns="http://www.loc.gov/METS/" xmlns:xlink="http://www.w3.org/1999/xlink"'
    return write(folder / "mets.xml", f"<mets {namespaces}>{content}</structMap></mets>")


def test_mets_tells_which_files_are_of_one_page(tmp_path):
    for name in "MAX/1.png", "MAX/2.png", "BIN/black.png":
        save(tmp_path / name, page_pixels())
    save(tmp_path / "BIN/line.png", stripes())
    write(tmp_path / "GT/x.xml", lines_xml("a", image="MAX/1.png"))
    write(tmp_path / "SEG/y.xml", lines_xml(("a", ""), image="BIN/black.png"))
    write(tmp_path / "TEXT/z.xml", alto_xml(alto_line("b")).replace("scan.png", ""))
    first = ["MAX/1.png", "BIN/black.png", "BIN/line.png", "SEG/y.xml", "GT/x.xml"]
    mets = workspace(tmp_path, [first, ["MAX/2.png", "TEXT/z.xml", "https://example.invalid/2.png"]])
    pair(tmp_path, "z", "z")
    assert texts(tmp_path) == list("abz")
    assert texts(mets) == list("ba")
    assert texts(tmp_path / "TEXT") == ["b"]
