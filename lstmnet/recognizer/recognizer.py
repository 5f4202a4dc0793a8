"""What `lstmnet.load` returns."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import tee
from typing import Any, TypeVar, overload

from lstmnet.decoding import Decoder, DecodingOptions, Ensemble, Frames, Reading, word_list
from lstmnet.decoding.cache import DecoderCache
from lstmnet.decoding.decoder import MAX_READINGS
from lstmnet.document import Page
from lstmnet.errors import InputError
from lstmnet.formats.files import read_model, write_model
from lstmnet.lines.images import Picture, is_picture
from lstmnet.lines.line import Line
from lstmnet.lines.page_lines import is_blank_page
from lstmnet.lines.preprocessing import PreparedLine
from lstmnet.models import RecognitionModel
from lstmnet.network import Layer, Loss
from lstmnet.recognizer.batches import Predictor
from lstmnet.recognizer.inputs import FilePath, as_lines, as_pages
from lstmnet.recognizer.pages import recognized_pages
from lstmnet.recognizer.pipeline import doubt_if_empty, in_chunks, prepare, read_lines, run_networks
from lstmnet.recognizer.scans import FinderOrPath, read_all
from lstmnet.recognizer.typed import read_untyped
from lstmnet.threads import Threads

Result = TypeVar("Result")

_log = logging.getLogger("lstmnet")


def load(path: FilePath, *others: FilePath, layers: Iterable[type[Layer]] = ()) -> Recognizer:
    """Load a .safetensors or .traineddata model. Several models read each line together.

    `layers` are the classes of your own that the models hold.
    """
    layers = tuple(layers)
    return Recognizer(*(read_model(each, layers) for each in (path, *others)))


class Recognizer:
    """Reads text lines. Any number of threads may use one recognizer.

    `options` are those of `DecodingOptions`: `greedy`, `allow`, `pattern` and `words`.
    """

    def __init__(self, parts: RecognitionModel, *others: RecognitionModel) -> None:
        self.parts = parts
        self.others = others
        self._predictors = [Predictor(each) for each in (parts, *others)]
        self._decoders = DecoderCache(partial(_ensemble, (parts, *others)))

    def __repr__(self) -> str:
        return f"Recognizer({', '.join(repr(each.network.spec) for each in (self.parts, *self.others))})"

    def __reduce__(self) -> tuple[type, tuple[RecognitionModel, ...]]:
        return Recognizer, (self.parts, *self.others)  # Scratch memory is not worth sending to a process.

    @overload
    def recognize(self, images: Picture, *, threads: int | None = None, **options: Any) -> Reading: ...  # type: ignore[overload-overlap]

    @overload
    def recognize(
        self, images: Iterable[Picture], *, threads: int | None = None, **options: Any
    ) -> list[Reading]: ...

    def recognize(self, images: Any, *, threads: int | None = None, **options: Any) -> Any:
        """Read one line image, or each of many: paths, bytes, open files, Pillow images or arrays.

        One unreadable image raises InputError. Among many, it gives an empty reading with an `error`.
        """
        decoding = DecodingOptions(**options)
        if is_picture(images) or not isinstance(images, Iterable):
            decode = self._decoders.get(decoding).decode
            return self._read_one(images, lambda frames, source: [decode(frames, source)], threads)[0]
        with Threads(threads) as pool:
            return [reading for _, reading in reported(self.stream(as_lines(images), pool, decoding))]

    def recognize_files(
        self,
        *paths: FilePath,
        layout: str = "auto",
        finder: FinderOrPath = None,
        overwrite_text: bool = True,
        best: int = 1,
        threads: int | None = None,
        **options: Any,
    ) -> Iterator[Reading]:
        """Read every line in files, folders, pages and lists, holding only a few at a time.

        Without `overwrite_text`, a typed line of a page is not read, and gives its own text. With `best`, a
        reading and its `alternatives` are up to so many.
        """
        from lstmnet.lines.sources import find_lines

        lines, decoding = find_lines(paths, transcribed=False, layout=layout), DecodingOptions(**options)
        with Threads(threads) as pool:
            results = read_all(
                self, lines, pool, decoding, finder=finder, overwrite_text=overwrite_text, best=best
            )
            yield from (each for line, each in reported(results) if each.error or not is_blank_page(line))

    def recognize_pages(
        self,
        *inputs: Picture,
        layout: str = "auto",
        finder: FinderOrPath = None,
        overwrite_text: bool = True,
        threads: int | None = None,
        **options: Any,
    ) -> Iterator[Page]:
        """Each page with its regions, lines and words, holding only a few at a time.

        `inputs` are paths, as for `recognize_files`, or page images and PDFs in memory. A page that cannot be
        read has an `error`.
        """
        lines, decoding = as_pages(inputs, layout), DecodingOptions(**options)
        with Threads(threads) as pool:
            results = read_all(self, lines, pool, decoding, finder=finder, overwrite_text=overwrite_text)
            yield from recognized_pages(reported(results), self.parts.preprocessing, failed=True)

    def best(self, image: Picture, n: int, **options: Any) -> list[Reading]:
        """Up to `n` different readings of one line, the likeliest first."""
        decoder = self._decoders.get(DecodingOptions(**options))
        return self._read_one(image, lambda frames, source: decoder.best(frames, n, source))

    def align(self, image: Picture, text: str) -> Reading:
        """Where in the image each character of a known `text` lies, according to the first model."""
        decoder = self._decoders.get(DecodingOptions(greedy=True)).decoders[0]
        return self._read_one(image, lambda frames, source: [decoder.align(frames[0], text, source)])[0]

    def to_int8(self) -> Recognizer:
        """The same model with 8-bit weights, which is smaller and faster."""
        models = (self.parts, *self.others)
        return Recognizer(*(replace(each, network=each.network.to_int8()) for each in models))

    def to_float(self) -> Recognizer:
        """The same model with float weights, which Tesseract needs to train it further."""
        models = (self.parts, *self.others)
        return Recognizer(*(replace(each, network=each.network.to_float()) for each in models))

    def with_words(self, words: FilePath | Iterable[str]) -> Recognizer:
        """The same model with a word list, or its file, as the dictionary, whose words it then favours."""
        from lstmnet.formats.tesseract.config import with_dictionaries_loaded

        entries = word_list(words)
        return Recognizer(
            *(
                replace(
                    each,
                    language=each.language.with_words(entries, each.alphabet),
                    tesseract=with_dictionaries_loaded(each.tesseract),
                )
                for each in (self.parts, *self.others)
            )
        )

    def save(self, path: FilePath) -> None:
        """Write a .safetensors, .traineddata or .onnx file."""
        if self.others:
            raise InputError(
                f"a file holds one model, not {1 + len(self.others)}", "save each by itself", path
            )
        write_model(self.parts, path)

    def stream(
        self,
        lines: Iterable[Line],
        threads: Threads,
        options: DecodingOptions,
        overwrite_text: bool = True,
        best: int = 1,
    ) -> Iterator[tuple[Line, Reading]]:
        """Each line with its reading, in order."""
        lines, to_read = tee(lines)
        read = self.line_reader(options, best)
        return zip(
            lines, in_chunks(partial(read_untyped, read, overwrite_text), to_read, threads), strict=True
        )

    def line_reader(
        self, options: DecodingOptions, best: int = 1
    ) -> Callable[[Sequence[Line]], list[Reading]]:
        """A function that reads some lines in the thread that calls it."""
        if not (isinstance(best, int) and 1 <= best <= MAX_READINGS):
            raise InputError(f"cannot give {best!r:.40} readings", f"ask for 1 to {MAX_READINGS}")
        decoder = self._decoders.get(options)
        return partial(
            read_lines,
            self._predictors,
            decoder.decode if best == 1 else partial(_with_alternatives, decoder, best),
        )

    def read_prepared(
        self, prepared: Sequence[PreparedLine], threads: Threads, options: DecodingOptions
    ) -> list[Reading]:
        """Read lines that the model's preprocessing has already been applied to."""
        decoder = self._decoders.get(options)
        readings = self._map_frames(lambda frames: decoder.decode(frames, ""), prepared, threads)
        return list(map(doubt_if_empty, readings, prepared))

    def frames(self, prepared: Sequence[PreparedLine], threads: Threads) -> list[Frames]:
        """The network's output for each line."""

        def keep(frames: Sequence[Frames]) -> Frames:
            return replace(frames[0], probabilities=frames[0].probabilities.copy())

        return self._map_frames(keep, prepared, threads)

    def _map_frames(
        self, use: Callable[[Sequence[Frames]], Result], prepared: Sequence[PreparedLine], threads: Threads
    ) -> list[Result]:
        if self.others:
            raise ValueError("prepared lines suit one model, not several; give the images to `recognize`")

        def work(chunk: Sequence[PreparedLine]) -> list[Result]:
            outputs = run_networks(self._predictors, [[line] for line in chunk])
            results = {index: use(frames) for index, frames in outputs}
            return [results[index] for index in range(len(chunk))]

        return list(in_chunks(work, prepared, threads))

    def _read_one(
        self,
        image: Picture,
        use: Callable[[Sequence[Frames], str], list[Reading]],
        threads: int | None = None,
    ) -> list[Reading]:
        [line] = as_lines([image])
        prepared = prepare(self._predictors, line)
        with Threads(threads) as pool:
            outputs = run_networks(self._predictors, [prepared], pool)
            [readings] = (use(frames, line.source) for _, frames in outputs)
        return [doubt_if_empty(reading, prepared[0]) for reading in readings]


def reported(results: Iterable[tuple[Line, Reading]]) -> Iterator[tuple[Line, Reading]]:
    """Pass `results` on, and log those that failed."""
    for line, reading in results:
        if reading.error:
            _log.warning(reading.error)
        yield line, reading


def _with_alternatives(decoder: Ensemble, best: int, frames: Sequence[Frames], source: str) -> Reading:
    """The reading itself is the same as without them."""
    reading = decoder.decode(frames, source)
    if not reading.error and frames[0].inked:
        with contextlib.suppress(InputError):  # The wider search may exceed a limit that the first kept to.
            others = [each for each in decoder.best(frames, best, source) if each.text != reading.text]
            reading.alternatives = others[: best - 1]
    return reading


def _ensemble(models: Sequence[RecognitionModel], options: DecodingOptions) -> Ensemble:
    return Ensemble([decoder_for(model, options) for model in models])


def decoder_for(model: RecognitionModel, options: DecodingOptions) -> Decoder:
    one_step_a_character = model.network.loss in (Loss.SOFTMAX, Loss.LOGISTIC)
    return Decoder(model.alphabet, model.language, options, ctc=not one_step_a_character)
