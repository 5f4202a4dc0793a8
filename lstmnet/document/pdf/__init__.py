"""An invisible text layer for the pages of a PDF."""

from lstmnet.document.pdf.font import GlyphlessFont
from lstmnet.document.pdf.text_layer import TextLayer, add_layers, text_layer

__all__ = ["GlyphlessFont", "TextLayer", "add_layers", "text_layer"]
