"""Exchanging models with Tesseract."""

from lstmnet.formats.tesseract.reading import read_traineddata
from lstmnet.formats.tesseract.writing import write_traineddata

__all__ = ["read_traineddata", "write_traineddata"]
