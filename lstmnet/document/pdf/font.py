"""A font that has every character and draws none."""

import io

import pikepdf
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib.tables._g_l_y_f import Glyph, GlyphCoordinates
from fontTools.ttLib.tables.ttProgram import Program
from pikepdf import Dictionary, Name

from lstmnet.cluster import blocks_of

EM, ADVANCE, ASCENT, DESCENT = 1000, 500, 800, -200
_NAME = "Glyphless"
_ENTRIES_PER_BLOCK = 100  # The most that a CMap allows.
_CMAP = """/CIDInit /ProcSet findresource begin 12 dict begin begincmap
/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def
/CMapName /Adobe-Identity-UCS def /CMapType 2 def
1 begincodespacerange <0000> <FFFF> endcodespacerange
{}endcmap CMapName currentdict /CMap defineresource pop end end
"""


class GlyphlessFont:
    """Characters are numbered as they come, because a code has 16 bits and Unicode has more."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = {}

    def encode(self, text: str) -> str:
        """A string of a content stream."""
        return "<{}>".format("".join(f"{self._codes.setdefault(c, len(self._codes) + 1):04x}" for c in text))

    def to_unicode(self) -> bytes:
        """The CMap from the codes back to their characters."""
        entries = (f"<{code:04x}> <{c.encode('utf-16-be').hex()}>\n" for c, code in self._codes.items())
        blocks = blocks_of(entries, _ENTRIES_PER_BLOCK)
        return _CMAP.format(
            "".join(f"{len(each)} beginbfchar\n{''.join(each)}endbfchar\n" for each in blocks)
        ).encode()

    def embed(self, pdf: pikepdf.Pdf) -> pikepdf.Object:
        """The font's dictionary, for the characters encoded so far."""
        program = _true_type()
        descriptor = Dictionary(
            Type=Name.FontDescriptor,
            FontName=Name(f"/{_NAME}"),
            Flags=5,  # Of fixed pitch, and symbolic.
            FontBBox=[0, DESCENT, ADVANCE, ASCENT],
            ItalicAngle=0,
            Ascent=ASCENT,
            Descent=DESCENT,
            CapHeight=ASCENT,
            StemV=80,
            FontFile2=pdf.make_stream(program, Length1=len(program)),
        )
        glyphs = Dictionary(
            Type=Name.Font,
            Subtype=Name.CIDFontType2,
            BaseFont=descriptor.FontName,
            CIDSystemInfo=Dictionary(Registry="Adobe", Ordering="Identity", Supplement=0),
            FontDescriptor=pdf.make_indirect(descriptor),
            DW=ADVANCE,
            CIDToGIDMap=pdf.make_stream(b"\0\0" + b"\0\1" * len(self._codes)),
        )
        font = Dictionary(
            Type=Name.Font,
            Subtype=Name.Type0,
            BaseFont=descriptor.FontName,
            Encoding=Name("/Identity-H"),
            DescendantFonts=[pdf.make_indirect(glyphs)],
            ToUnicode=pdf.make_stream(self.to_unicode()),
        )
        return pdf.make_indirect(font)


def _true_type() -> bytes:
    # Two lone points have a box, by which viewers select a character, but no ink for them to show.
    blank = Glyph()
    blank.numberOfContours, blank.endPtsOfContours, blank.flags = 2, [0, 1], bytearray([1, 1])
    blank.coordinates, blank.program = GlyphCoordinates([(0, DESCENT), (ADVANCE, ASCENT)]), Program()
    glyphs = {".notdef": TTGlyphPen(None).glyph(), "blank": blank}
    builder = FontBuilder(EM, isTTF=True)
    builder.updateHead(created=2**31, modified=2**31)  # Any fixed date gives the same bytes each time.
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (ADVANCE, 0)))
    builder.setupHorizontalHeader(ascent=ASCENT, descent=DESCENT)
    builder.setupNameTable({"familyName": _NAME, "styleName": "Regular", "psName": _NAME})
    builder.setupPost()
    builder.save(file := io.BytesIO())
    return file.getvalue()
