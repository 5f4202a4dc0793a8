#!/usr/bin/env python3
"""Time lstmnet beside each installed peer on the line pairs in DATA (Linux). See docs/performance.md."""

import importlib.util
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np
import peers
from benchmark_scale import chance, render, words
from peers import rate, seconds

import lstmnet
from lstmnet import ops
from lstmnet.evaluation import Comparison
from lstmnet.kernels.emit import queue
from lstmnet.kernels.packing import Layout
from lstmnet.kernels.products import Patches, multiply
from lstmnet.kernels.workspace import aligned_zeros
from lstmnet.lines.images import as_pixels
from lstmnet.lines.sources import find_lines
from lstmnet.network import (
    FLOAT32,
    INT8,
    Matrix,
    Network,
    NetworkIO,
    WeightedLayer,
    Workspace,
)
from lstmnet.recognizer.batches import BATCH_LINES
from lstmnet.training.trainer import Trainer

TESSTRAIN = "[1,36,0,1 Ct3,3,16 Mp3,3 Lfys48 Lfx96 Lrx96 Lfx192 O1c]"
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+sse2,+ssse3,+sse4.1,+avx,+avx2,+fma,+bmi,+bmi2"}
LSTMNET = sys.executable, "-m", "lstmnet"
FROM_NOTHING = "--from", "none"
PAGE_TIMER = Path(__file__).with_name("time_pages.py")
WARM_STEPS = 8
TRAINED_LINES, READ_LINES, PEER_LINES = 6000, 1500, 60

# The work, our figure, its unit, and others' figures in that unit.
Row = tuple[str, float, str, dict[str, float]]


def limit(dtype: np.dtype) -> float:
    """Operations a second of one core, on a product that stays in the nearest caches."""
    rows, depth, columns = 96, 8192 // dtype.itemsize, 64
    matrix = Matrix.zeros(depth, columns)
    weights = (matrix.to_int8() if dtype == INT8 else matrix).packed(Layout(dtype, 1, depth, columns))
    patches = Patches(
        aligned_zeros((1, depth), dtype), np.zeros(20 * rows, np.int32), np.array([20 * rows]), depth
    )
    out, workspace = aligned_zeros((20 * rows, columns), dtype), Workspace()
    calls = max(
        rate(lambda: (workspace.reset(), multiply(patches, weights, out, workspace)), 0.1) for _ in range(5)
    )
    return calls * 2 * out.size * depth


def operations(network: Network, width: int) -> float:
    """Of the products in one line's forward pass."""
    shape, total = network.input_shape._replace(width=width), 0
    for layer in network.root.layers:
        weights = sum(each.matrix.values.size for each in layer.walk() if isinstance(each, WeightedLayer))
        total += 2 * weights * shape.height * shape.width
        shape = layer.output_shape(shape)
    return total


def network_speed(network: Network, width: int) -> float:
    shape, workspace = (BATCH_LINES, width, network.input_shape.height, 1), Workspace()
    x = NetworkIO.from_lines(np.random.default_rng(0).uniform(-1, 1, shape))
    return BATCH_LINES * rate(lambda: network.predict(x, workspace), 2)


def gil_share(spy: str, model: Path, images: list[Path], folder: Path) -> float:
    """Percent of the samples of one thread that reads files to text."""
    script = (
        "import sys, lstmnet\nmodel, images = lstmnet.load(sys.argv[1]), sys.argv[2:]\n"
        "def read(): [[each.text for each in model.recognize(images, threads=1)] for _ in range(3)]\n"
        "model.recognize(images[:50], threads=1); read()"
    )

    def samples(*options: str) -> int:
        record = (
            spy,
            "record",
            "--nonblocking",
            "--rate",
            1000,
            "--format",
            "raw",
            "-o",
            folder / "samples.txt",
        )
        command = [*record, *options, "--", sys.executable, "-c", script, model, *images]
        subprocess.run(list(map(str, command)), capture_output=True, check=False)
        stacks = (folder / "samples.txt").read_text().splitlines()
        return sum(int(stack.rpartition(" ")[2]) for stack in stacks if "read (<string>" in stack)

    return 100 * samples("--gil") / samples()


def page_errors(truths: Iterable[list[str]], texts: Iterable[str]) -> float:
    """Edits for each 1,000 characters of whole pages, on which any white space counts as one space."""
    pairs = ((" ".join(lines), text) for lines, text in zip(truths, texts, strict=False))
    pages = [
        Comparison.of(truth, lstmnet.Reading("", text), fold=lambda each: " ".join(each.split()))
        for truth, text in pairs
    ]
    return 1000 * lstmnet.Evaluation(pages).cer


class Bench:
    def __init__(
        self, data: Path, folder: Path, page_folders: tuple[Path, ...], earlier: Path | None
    ) -> None:
        self.data, self.folder, self.page_folders, self.earlier = data, folder, page_folders, earlier
        self.lines = [line for line in find_lines([data], transcribed=True) if line.text and not line.problem]
        self.images = [Path(line.source) for line in islice(cycle(self.lines), READ_LINES)]
        self.epochs = math.ceil(TRAINED_LINES / len(self.lines))
        self.sample = self.lines[:: max(1, len(self.lines) // PEER_LINES)]

    def train(self, spec: str | None, threads: int = 2, **environment: object) -> float:
        """Lines a second from the first validation to the last, with validation and checkpoints."""
        model = self.folder / ("tesstrain.safetensors" if spec else "default.safetensors")
        options = ["--threads", threads, "--epochs", self.epochs, "--force", *["--spec", spec] * bool(spec)]
        seconds(*LSTMNET, "train", self.data, "-o", model, *FROM_NOTHING, *options, **environment)
        first, *_, last = lstmnet.load(model).parts.history
        return (last["lines"] - first["lines"]) / (last["seconds"] - first["seconds"])

    def model(self, spec: str | None) -> tuple[lstmnet.Recognizer, int]:
        """A trained model, and the mean width of the lines as it sees them."""
        path = self.folder / ("tesstrain.safetensors" if spec else "default.safetensors")
        if not path.exists():
            self.train(spec)
        model = lstmnet.load(path)
        widths = [
            len(model.parts.preprocessing.prepare(line.image(), line.outlined).pixels)
            for line in self.lines[::5]
        ]
        return model, round(statistics.fmean(widths))

    @cached_property
    def eng(self) -> Path:
        listing = subprocess.run(["tesseract", "--list-langs"], capture_output=True, text=True, check=True)
        return Path(re.findall('"(.*)"', listing.stdout)[0], "eng.traineddata")

    def training(self) -> Iterator[Row]:
        dtype = ops.fastest_precision()
        characters = round(statistics.fmean(len(line.text) for line in self.lines))
        for name, spec in {"tesstrain's": TESSTRAIN, "the default": None}.items():
            alone, ours = self.train(spec, threads=1), self.train(spec)
            model, width = self.model(spec)
            others = {"one thread": alone}
            if importlib.util.find_spec("torch"):
                others["PyTorch"] = peers.pytorch(model, width, characters)
            for label, each in {"the float limit": dtype, "the int8 limit": INT8}.items():
                others[label] = 2 * limit(each) / (3 * operations(model.parts.network, width))
            if spec and shutil.which("lstmtraining"):
                theirs = {"lstmtraining": peers.lstmtraining(self.sample, model, spec, self.folder)}
                others = theirs | others
                yield f"Train {name} network with AVX2 only", self.train(spec, **AVX2), "lines/s", theirs
            yield f"Train {name} network", ours, "lines/s", others

    def serial(self) -> Iterator[Row]:
        """What one thread spends outside the kernels, and so for the most part holding the GIL."""
        spent = {"step": [], "kernels": []}

        def timed(name: str, function: Callable) -> Callable:
            def run(*arguments: object) -> object:
                start, result = time.perf_counter(), function(*arguments)
                spent[name].append((start, time.perf_counter() - start))
                return result

            return run

        for name, spec in {"tesstrain's": TESSTRAIN, "default": None}.items():
            spent.update(step=[], kernels=[])
            with (
                patch.object(Trainer, "_step", timed("step", Trainer._step)),
                patch.object(queue, "_run", timed("kernels", queue._run)),
            ):
                model = self.folder / "serial.safetensors"
                lstmnet.train(
                    self.data, model, start="none", spec=spec, epochs=self.epochs, threads=1, force=True
                )
            starts, lengths = np.transpose(spent["kernels"])
            steps = spent["step"][WARM_STEPS:]  # The first steps load the compiled code.
            inside = sum(lengths[(starts > at) & (starts < at + step)].sum() for at, step in steps)
            share = 1 - inside / sum(step for _, step in steps)
            yield f"Serial share of a step, {name} network", 100 * share, "%", {}

    def codes(self) -> Iterator[Row]:
        """Both are 1,000 rendered lines, on which the default plan runs for as many pixels."""

        def nanoseconds_a_pixel(name: str, text: Callable[[], str], epochs: int) -> float:
            lines = render(self.folder / name, 1000, text)
            path = self.folder / "codes.safetensors"
            model = lstmnet.train(lines, path, start="none", epochs=epochs, force=True).parts
            prepare, (first, *_, last) = model.preprocessing.prepare, model.history
            pixels = statistics.fmean(prepare(as_pixels(path)).pixels.size for path in lines.glob("*.png"))
            return 1e9 * (last["seconds"] - first["seconds"]) / (last["lines"] - first["lines"]) / pixels

        usual = nanoseconds_a_pixel("words", words(8), 3)
        codes = nanoseconds_a_pixel("codes", lambda: f"{chance.randrange(100):02}", 40)
        yield "Train on codes of about 45 px, time a pixel", codes, "ns", {"usual lines": usual}

    def pages(self) -> Iterator[Row]:
        """Through the API, after a warm-up, beside another version of lstmnet if there is one."""
        self.model(None)
        model = self.earlier_model if self.earlier else self.folder / "default.safetensors"
        for folder in self.page_folders:
            for work, name in (("recognize", "Pages to text"), ("load", "Loading pages for training")):
                speeds = [
                    float(
                        subprocess.check_output(
                            [sys.executable, PAGE_TIMER, work, model, folder], env=os.environ | extra
                        )
                    )
                    for extra in [{}, *[{"PYTHONPATH": str(self.earlier)}] * bool(self.earlier)]
                ]
                others = dict(zip(["earlier"], speeds[1:], strict=False))
                yield f"{name}, `{folder.parent.name}/{folder.name}`, one core", speeds[0], "lines/s", others

    def scans(self) -> Iterator[Row]:
        """Whole processes by their CPU time, from the bare images of the pages, with Tesseract's `eng`."""
        for number, folder in enumerate(self.page_folders if shutil.which("tesseract") else ()):
            truths = defaultdict(list)
            for line in find_lines([folder], transcribed=True):
                truths[line.paths[0]].append(line.text or "")
            (listing := self.folder / "scans.txt").write_text("".join(f"{image}\n" for image in truths))
            output, command = self.folder / f"text{number}", (*LSTMNET, "recognize", self.eng, "--threads", 1)
            peers.cpu_seconds(*command, next(iter(truths)))  # It may have to compile.
            ours, _ = peers.cpu_seconds(*command, *truths, "-o", f"{output}/")
            theirs, printed = peers.cpu_seconds("tesseract", listing, "-", "-l", "eng", OMP_THREAD_LIMIT=1)
            written = [(output / f"{Path(image).stem}.txt").read_text("utf-8") for image in truths]
            errors = [page_errors(truths.values(), texts) for texts in (written, printed.split("\f"))]
            name, minute = f"`eng`, `{folder.parent.name}/{folder.name}`", 60 * len(truths)
            yield f"Scans to text, {name}", minute / ours, "pages/min", {"tesseract": minute / theirs}
            yield f"Errors, {name}", errors[0], "in 1,000 characters", {"tesseract": errors[1]}

    @cached_property
    def earlier_model(self) -> Path:
        """Only the earlier version writes a model that both can read."""
        path = self.folder / "earlier.safetensors"
        command = *LSTMNET, "train", self.data, "-o", path, "--epochs", "2"
        subprocess.run(
            command, cwd=self.earlier, env=os.environ | {"PYTHONPATH": ""}, check=True, capture_output=True
        )
        return path

    def networks(self) -> Iterator[Row]:
        for name, spec in {"tesstrain's": TESSTRAIN, "default": None}.items():
            model, width = self.model(spec)
            network, speeds = model.parts.network, {}
            for dtype, variant in {FLOAT32: network, INT8: network.to_int8()}.items():
                ours = network_speed(variant, width)
                others = dict(speeds)
                if importlib.util.find_spec("onnxruntime"):
                    others["ONNX Runtime"] = peers.onnx_runtime(model, width, dtype == INT8, self.folder)
                others["the limit"] = limit(dtype) / operations(network, width)
                speeds["float32"] = ours
                yield f"{dtype} {name} network alone, one core", ours, "lines/s", others

    def stock(self) -> Iterator[Row]:
        if shutil.which("tesseract"):
            theirs = {"tesseract": READ_LINES / peers.tesseract(self.images, self.eng, self.folder)}
            for name, model in {"eng": self.eng, "latin": "latin"}.items():
                seconds(*LSTMNET, "recognize", model, *self.images[:20])
                ours = READ_LINES / seconds(*LSTMNET, "recognize", model, *self.images, cores=1)
                yield f"`recognize`, `{name}`, one core, {READ_LINES:,} files", ours, "lines/s", theirs

    def recognition(self) -> Iterator[Row]:
        model = self.model(None)[0].to_int8()
        model.save(path := self.folder / "int8.safetensors")

        def speed(**options: object) -> float:
            return READ_LINES * rate(lambda: model.recognize(self.images, **options), 0.01)

        others = {"one thread": speed(threads=1), "`--greedy`": speed(threads=2, greedy=True)}
        yield "Files to text, default int8 model", speed(threads=2), "lines/s", others
        one_core = {"the network alone": network_speed(model.parts.network, self.model(None)[1])}
        yield "Files to text, default int8 model, one core", speed(threads=1), "lines/s", one_core
        if spy := shutil.which("py-spy", path=Path(sys.executable).parent):
            yield "Share of that which holds the GIL", gil_share(spy, path, self.images, self.folder), "%", {}
        images = cycle(self.images)
        yield (
            "One file through a loaded int8 model",
            1e3 / rate(lambda: model.recognize(next(images))),
            "ms",
            {},
        )
        one_line = *LSTMNET, "recognize", path, self.images[0]
        seconds(*one_line)
        yield "`recognize` of one line, whole process", seconds(*one_line), "s", {}
        yield "`--help`", seconds(*LSTMNET, "--help"), "s", {}
        with tempfile.TemporaryDirectory() as cache:
            yield "First `recognize`, compiling", seconds(*one_line, NUMBA_CACHE_DIR=cache), "s", {}

    def compiling(self) -> Iterator[Row]:
        options = "-o", self.folder / "first.safetensors", "--force", "--epochs", 2, *FROM_NOTHING
        with tempfile.TemporaryDirectory() as cache:
            first, second = (
                seconds(*LSTMNET, "train", self.data, *options, NUMBA_CACHE_DIR=cache) for _ in "12"
            )
        yield "First `train`, extra time for compiling", first - second, "s", {}


PARTS = "training", "serial", "codes", "pages", "scans", "networks", "stock", "recognition", "compiling"
FOLDER = click.Path(exists=True, resolve_path=True, path_type=Path)


@click.command(help=__doc__)
@click.argument("data", type=FOLDER)
@click.option("--rounds", default=3, show_default=True, help="Each figure and ratio is their median.")
@click.option("--only", type=click.Choice(PARTS), multiple=True, default=PARTS)
@click.option("--pages", type=FOLDER, multiple=True, help="A folder of PAGE or ALTO pages to time as well.")
@click.option("--earlier", type=FOLDER, help="A checkout of another version, to time on those pages.")
def main(
    data: Path, rounds: int, only: tuple[str, ...], pages: tuple[Path, ...], earlier: Path | None
) -> None:
    print("| Work | lstmnet | Beside |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(data, Path(folder), pages, earlier)
        for part in only:
            results = defaultdict(list)
            for _ in range(rounds):
                for work, ours, unit, others in getattr(bench, part)():
                    results[work, unit].append((ours, others))
            for (work, unit), runs in results.items():
                ours = statistics.median(ours for ours, _ in runs)
                beside = ", ".join(_comparison(name, runs) for name in runs[0][1])
                print(
                    f"| {work} | {ours:,.{0 if ours > 20 else 1 if ours > 3 else 2}f} {unit} | {beside} |",
                    flush=True,
                )


def _comparison(name: str, runs: list[tuple[float, dict[str, float]]]) -> str:
    ratio = statistics.median(ours / others[name] for ours, others in runs)
    theirs = statistics.median(others[name] for _, others in runs)
    return f"{ratio:.0%} of {name}" if name.startswith("the ") else f"{ratio:.2f}x {name} ({theirs:,.0f})"


if __name__ == "__main__":
    main()
