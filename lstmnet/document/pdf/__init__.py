"""An invisible text layer for the pages of a PDF."""

from lstmnet.document.pdf.font import GlyphlessFont
from lstmnet.document.pdf.text_layer import add_layers, text_layer

__all__ = ["GlyphlessFont", "add_layers", "text_layer"]
