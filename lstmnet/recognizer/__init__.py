"""Images in, text out: a network with its alphabet, preprocessing and decoder."""

from lstmnet.recognizer.recognizer import FilePath, Recognizer, load, reported

__all__ = ["FilePath", "Recognizer", "load", "reported"]
