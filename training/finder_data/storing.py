"""Pages in the work folder: a reduced grey JPEG, and its lines as PAGE."""

from pathlib import Path

from lstmnet.document import Page, Region, TextLine, page_xml, rectangle
from lstmnet.storage import write_atomically
from lstmnet.training.tasks.segmentation.pages import MarkedPage


def store(page: MarkedPage, xml: Path) -> None:
    """The XML is written last, so a page that has one is complete."""
    xml.parent.mkdir(parents=True, exist_ok=True)
    page.image.save(image := xml.with_suffix(".jpg"), quality=90)
    lines = [TextLine(None, line.band(), line.points, index=index) for index, line in enumerate(page.lines)]
    region = Region(outline=rectangle(0, 0, *page.image.size), lines=lines)
    write_atomically(xml, page_xml.write(Page(str(image), page.image.size, [region]), xml.parent))
