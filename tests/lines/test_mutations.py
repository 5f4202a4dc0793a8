"""Damaged files of every format give lines or one-line messages, and nothing else."""

import contextlib
import random
import re

import pytest
from PIL import Image

from lstmnet.decoding import Character, Reading
from lstmnet.errors import InputError
from lstmnet.results.destination import Destination
from lstmnet.results.writing import write_results
from tests.lines.samples import (
    alto_line,
    alto_xml,
    data,
    encoded,
    inputs,
    lstmf,
    page,
    page_xml,
    stripes,
    write,
)

LINE = Image.fromarray(stripes(width=40))
BASELINE = '<Baseline points="10,45 90,47 210,44"/><TextEquiv '
ORIGINALS = {
    "a.png": encoded(LINE.convert("LA"), "PNG"),
    "a.jpg": encoded(LINE, "JPEG"),
    "a.gif": encoded(LINE, "GIF"),
    "a.bmp": encoded(LINE.convert("1"), "BMP"),
    "a.webp": encoded(LINE, "WEBP"),
    "a.tif": encoded(LINE.resize((8, 4)), "TIFF", save_all=True, append_images=[LINE.resize((4, 4))]),
    "a.lstmf": lstmf("one", "two"),
    "a.csv": b'image,text\r\nscan.png,"a, ""b"""\r\nscan.png,c\r\n',
    "a.tsv": b'scan.png\t"a, b"\nscan.png\tc\n',
    "list.train": b"a.lstmf\nb/../a.lstmf\n",
    "scan.gt.txt": "שלום café\n".encode(),
    "scan.box": b"a 1 2 30 40 0\n\t 1 2 3 4 0\nWordStr 5 6 70 80 0 #b c\n\t 1 2 3 4 0\n",
    "page.xml": page_xml().replace("<TextEquiv ", BASELINE).encode(),
    "alto.xml": alto_xml(alto_line("a", attributes='BASELINE="10 45 210 44"') + alto_line("b")).encode(),
}
NUMBERS = [b"0", b"-7", b"1", b"9999999", b"1e999", b"nan", b"", b"0.001", b"9" * 5000]


def mutated(content, random):
    start = random.randrange(len(content))
    numbers = list(re.finditer(rb"\d+", content))
    if numbers and random.random() < 0.5:
        start, end = random.choice(numbers).span()
        return content[:start] + random.choice(NUMBERS) + content[end:]
    removed = random.choice([0, 1, 1, 1, 4, len(content)])
    inserted = random.choice([b"", b"\xff" * removed, random.randbytes(1), content[start // 2 :][:12]])
    return content[:start] + inserted[:12] + content[start + removed :]


def read(line):
    try:
        assert line.image().size
    except InputError as error:
        assert re.fullmatch(r".+: .+; .+", str(error))
        return Reading(line.source, error=str(error))
    return Reading(line.source, "a", 1.0, [Character("a", 1.0, 0, 5)])


@pytest.mark.filterwarnings("ignore:::PIL")
@pytest.mark.parametrize("name", ORIGINALS)
def test_mutations(name, tmp_path):
    page(tmp_path, "", "unused")
    generator = random.Random(name)
    for _ in range(80):
        path = write(tmp_path / name, mutated(ORIGINALS[name], generator))
        for find in data, inputs:
            with contextlib.suppress(InputError):
                results = [(line, read(line)) for line in find(path)]
                if find is inputs and path.suffix == ".xml":
                    write_results(
                        results, generator.choice(["page", "alto", "hocr"]), Destination(None, [path])
                    )
