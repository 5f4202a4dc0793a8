#!/usr/bin/env python3
"""Time lstmnet on unusual sizes, on large corpora and on MPI ranks (Linux). See docs/performance.md."""

import os
import random
import re
import resource
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from PIL import Image, ImageOps

import lstmnet
from lstmnet.network import Network, NetworkIO, Pass
from lstmnet.ops import Workspace

ROOT = Path(__file__).parent.parent
WORDS = (ROOT / "data" / "train.txt").read_text("utf-8").split()
LSTMNET = sys.executable, "-m", "lstmnet"
TRAIN = *LSTMNET, "train", "--from", "none"
ODD = "[1,37,0,1 Cp3,3,13 Mp2,2 Cp5,3,27 Mp3,2 S6,1 Lbx101 Lfx67 O1c]"
SMALL = "[1,32,0,1 Cp3,3,16 Mp2,2 Cp3,3,32 Mp4,2 S4,1 Lbx64 O1c]"
LARGE = SMALL.replace("Lbx64", "Lbx512 Lbx512 Lbx512")
chance = random.Random(0)


class Usage(NamedTuple):
    seconds: float  # Of the CPU, user and system.
    megabytes: float  # The most private memory: mapped files do not count.

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def measure(*command: object) -> Usage:
    def spent() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, peak = spent(), 0
    with tempfile.TemporaryFile() as messages:
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=messages)
        while process.poll() is None:
            with suppress(OSError, IndexError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = max(peak, int(re.findall(r"RssAnon:\s*(\d+)", status)[0]))
            time.sleep(0.01)
        if process.returncode:
            messages.seek(0)
            sys.exit(messages.read().decode()[-1000:])
    return Usage(spent() - start, peak / 1000)


def render(folder: Path, count: int, text: Callable[[], str], fonts: tuple[str, ...] = ()) -> Path:
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        folder.with_suffix(".txt").write_text("".join(text() + "\n" for _ in range(count)), "utf-8")
        lstmnet.synthesize(folder.with_suffix(".txt"), folder, fonts)
    return folder


def words(count: int) -> Callable[[], str]:
    return lambda: " ".join(chance.choices(WORDS, k=count))


def resaved(source: Path, suffix: str, colour: bool) -> Path:
    folder = source.with_name(suffix[1:])
    if not folder.exists():
        shutil.copytree(source, folder, ignore=shutil.ignore_patterns("*.png"))
        for path in source.glob("*.png"):
            image = Image.open(path).convert("L")
            image = ImageOps.colorize(image, "#302060", "#f0e0c0") if colour else image
            image.save(folder / f"{path.stem}{suffix}", compression="tiff_lzw")
    return folder


def training_speed(model: Path) -> float:
    return statistics.median(record["lines_per_second"] for record in lstmnet.load(model).parts.history)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    row(*cells)
    print("|---" * len(cells) + "|")


work_argument = click.argument("work", type=click.Path(path_type=Path))


@click.group(help=__doc__)
def main() -> None:
    pass


def odd_inputs(work: Path) -> Iterator[tuple[str, Path, list[str]]]:
    usual = render(work / "usual", 1000, words(8))
    yield "1,000 lines of 8 words", usual, []
    yield "The same, odd layer sizes", usual, ["--spec", ODD]
    yield "The same, LZW TIFF", resaved(usual, ".tif", False), []
    yield "The same, colour JPEG", resaved(usual, ".jpg", True), []
    yield "Those, colour network", work / "jpg", ["--spec", ODD.replace("0,1 ", "0,3 ", 1)]
    yield (
        "1,000 codes, 40 px, 12 classes",
        render(work / "codes", 1000, lambda: str(chance.randrange(10, 100))),
        [],
    )
    yield "40 lines of 20,000 px", render(work / "long", 40, words(240)), []
    font = subprocess.check_output(["fc-match", "--format=%{file}", "Noto Sans CJK JP"], text=True)
    han = [chr(0x4E00 + code) for code in range(6000)]
    yield (
        "1,000 lines, 6,000 classes",
        render(work / "han", 1000, lambda: "".join(chance.choices(han, k=20)), (font,)),
        [],
    )


@main.command()
@work_argument
def sizes(work: Path) -> None:
    """Each command on odd inputs, which are rendered into WORK. Speeds are in input columns a millisecond."""
    header("Input", "Training", "Python `recognize`", "`recognize`", "`eval --report`", "`check`")
    for name, data, options in odd_inputs(work):
        model, int8 = work / "model.safetensors", work / "int8.safetensors"
        # So short a run may read nothing yet, and fail; its checkpoint is a model all the same.
        command = [*TRAIN, data, "-o", model, "--force", "--minutes", "0.2", *options]
        subprocess.run(command, capture_output=True)
        recognizer = lstmnet.load(model.with_suffix(".checkpoint.safetensors")).to_int8()
        recognizer.save(int8)
        images = [path for path in data.iterdir() if path.suffix != ".txt"]
        width = statistics.fmean(Image.open(path).width for path in images)
        recognizer.recognize(images[:20])
        start = time.perf_counter()
        recognizer.recognize(images)
        reading = len(images) / (time.perf_counter() - start)
        speeds = [f"{speed * width / 1000:,.0f}" for speed in (training_speed(model), reading)]
        commands = [
            ["recognize", int8, data],
            ["eval", int8, data, "--report", work / "report.html"],
            ["check", data],
        ]
        row(name, *speeds, *(measure(*LSTMNET, *each) for each in commands))


class Case(NamedTuple):
    """A command line and its twin in Python; either may be missing. `{name}` is a path from `commands`."""

    command: str
    program: str
    by_model: bool = False  # It takes a small and a large model, in place of one line and many.


def reading(options: str = "", arguments: str = "", models: str = "{model}") -> Case:
    return Case(
        f"recognize {{model}} {{data}} --threads 1 {options}",
        f"for _ in lstmnet.load({models}).recognize_files({{data}}, threads=1, {arguments}): pass",
    )


def line_by_line(call: str) -> Case:
    loop = "for number, line in enumerate(find_lines([Path({data})], transcribed=True))"
    imports = "from pathlib import Path; from lstmnet.lines.sources import find_lines"
    return Case("", f"{imports}; model = lstmnet.load({{model}})\n{loop}: model.{call}")


CASES = {
    "`recognize`": reading(),
    "`--format json`": Case(
        reading("--format json").command, reading().program.replace(": pass", ": _.to_json()")
    ),
    "`--greedy`": reading("--greedy", "greedy=True"),
    "`--allow`": reading("--allow {allow}", "allow={allow}"),
    "`--pattern`": reading("--pattern {pattern}", "pattern={pattern}"),
    "`--words`": reading("--words {words}", "words={words}"),
    "`--with`": reading("--with {other}", models="{model}, {other}"),
    "A call for each line": line_by_line("recognize(line.source, threads=1)"),
    "The same, two patterns in turn": line_by_line(
        "recognize(line.source, threads=1, pattern=[{pattern}, '.{{1,60}}'][number % 2])"
    ),
    "The same, `words`": line_by_line("recognize(line.source, threads=1, words={words})"),
    "`best`, of 5": line_by_line("best(line.source, 5)"),
    "`align`": line_by_line("align(line.source, line.text).characters"),
    "`eval`": Case(
        "eval {model} {data} --threads 1", "lstmnet.evaluate({model}, {data}, threads=1).to_json()"
    ),
    "`eval --report`": Case("eval {model} {data} --threads 1 --report {out}/report.html", ""),
    "`check`": Case("check {data} --threads 1", ""),
    "`synth`": Case(
        "synth {text} -o {out}/lines --threads 1", "lstmnet.synthesize({text}, {out} + '/lines', threads=1)"
    ),
    "`convert --int8`": Case(
        "convert {model} {out}/int8.safetensors --int8",
        "lstmnet.load({model}).to_int8().save({out} + '/int8.safetensors')",
        by_model=True,
    ),
    "`convert` for Tesseract": Case(
        "convert {model} {out}/model.traineddata",
        "lstmnet.load({model}).save({out} + '/model.traineddata')",
        by_model=True,
    ),
    "`info`": Case("info {model}", "", by_model=True),
}


def measure_case(case: Case, sizes: list[dict[str, object]], work: Path) -> Iterator[Usage | str]:
    """The command at each size, then the program. An unmeasured run comes first, which may compile."""
    for template, is_program in ((case.command, False), (case.program, True)):
        for number, names in enumerate([sizes[0], *sizes]):
            usage: Usage | str = ""
            if template:
                with tempfile.TemporaryDirectory(dir=work) as out:
                    quote = repr if is_program else shlex.quote
                    text = template.format(
                        **{name: quote(str(value)) for name, value in (names | {"out": out}).items()}
                    )
                    python = sys.executable, "-c", f"import lstmnet\n{text}"
                    usage = measure(*(python if is_program else (*LSTMNET, *shlex.split(text))))
            if number:
                yield usage


# Each layer, the plain LSTM of its size, and the height of their lines.
LAYERS = {
    "`LSTM2D`": ("L2f64", "Lfx64", 8),
    "`FeedbackLSTM`": ("LS64,80", "Lfx64 O1c80", 1),
    "`FeedbackLSTM`, `binary`": ("LE64,80", "Lfx64 O1c80", 1),
}


def microseconds_a_position(terms: str, height: int) -> list[float]:
    """To train, to read in float32 and to read in int8: the least of 20 passes over 16 lines."""
    network = Network.from_spec(f"[1,{height},0,64 {terms}]").initialize(0)
    lines = list(np.random.default_rng(0).uniform(-1, 1, (16, 200, height, 64)))
    x, gradients, workspace = NetworkIO.from_lines(lines, True), network.views(network.zeros()), Workspace()
    deltas = np.full(network.forward(x)[0].data.shape, 1e-3, np.float32)

    def one_pass(network: Network, learning: bool) -> float:
        workspace.reset()
        start = time.process_time()
        _, backward = network.forward(x, Pass(learning=learning, workspace=workspace))
        if learning:
            backward(deltas, gradients)
        return (time.process_time() - start) * 1e6 / len(deltas)

    runs = (network, True), (network, False), (network.to_int8(), False)
    return [min(one_pass(*run) for _ in range(20)) for run in runs]


def small_and_large_model(work: Path) -> tuple[Path, Path]:
    """One that reads the rendered lines well, and one with many random weights."""
    small, large = work / "small.safetensors", work / "large.safetensors"
    if not small.exists():
        lstmnet.train(render(work / "training", 1500, words(3)), small, spec=SMALL, epochs=16, threads=1)
    if not large.exists():
        parts = lstmnet.load(small).parts
        network = Network.from_spec(LARGE.replace("O1c", f"O1c{parts.alphabet.classes}")).initialize(0)
        lstmnet.Recognizer(replace(parts, network=network)).save(large)
    return small, large


@main.command()
@work_argument
@click.option("--lines", default=30_000, show_default=True, help="How many lines are many.")
@click.option("--only", multiple=True, metavar="TEXT", help="Measure the rows whose name holds TEXT.")
def commands(work: Path, lines: int, only: tuple[str, ...]) -> None:
    """CPU time and memory of each command and its twin in Python, on one core. Inputs are made in WORK."""

    def is_wanted(name: str) -> bool:
        return not only or any(text in name for text in only)

    folders = [render(work / f"lines-{count}", count, words(3)) for count in (1, lines)]
    small, large = small_and_large_model(work)
    int8, word_file = work / "int8.safetensors", work / "words.txt"
    lstmnet.load(small).to_int8().save(int8)
    word_file.write_text("\n".join(sorted(set(WORDS))), "utf-8")
    allowed = "".join(sorted(set(" ".join(WORDS))))
    names = {"model": int8, "other": small, "words": word_file, "allow": allowed, "pattern": r"\S+( \S+){2}"}
    by_lines = [names | {"data": folder, "text": folder.with_suffix(".txt")} for folder in folders]
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # `best` and `align` take no `threads`.
    header("Work", "Command, 1 line", f"{lines:,} lines", "Python, 1 line", f"{lines:,} lines")
    for name in filter(is_wanted, CASES):
        sizes = [{"model": small}, {"model": large}] if CASES[name].by_model else by_lines
        row(name, *measure_case(CASES[name], sizes, work))
    print()
    header("Layer, µs a position (and a plain LSTM)", "Training", "Reading", "Reading in int8")
    for name in filter(is_wanted, LAYERS):
        terms, plain, height = LAYERS[name]
        pairs = zip(
            microseconds_a_position(terms, height), microseconds_a_position(plain, height), strict=True
        )
        row(name, *(f"{own:.2f} ({usual:.2f})" for own, usual in pairs))


@main.command()
@work_argument
def corpus(work: Path) -> None:
    """Train on 30,000 rendered lines, and on ten hard links to each. WORK needs 5 GB."""
    small, large = render(work / "many", 30_000, words(4)), work / "most"
    if not large.exists():
        for copy in range(10):
            shutil.copytree(small, large / str(copy), copy_function=os.link)
    shutil.rmtree(work / "lstmnet-cache", ignore_errors=True)
    header("Lines", "First run, to the first step", "Second run", "Training", "Private memory")
    for count, data in {30_000: small, 300_000: large}.items():
        model, usages, starts = work / "model.safetensors", [], []
        for _ in range(2):
            usages.append(measure(*TRAIN, data, "-o", model, "--force", "--minutes", 0.4))
            first = lstmnet.load(model).parts.history[0]
            starts.append(f"{first['seconds'] - first['lines'] / first['lines_per_second']:.1f} s")
        memory = max(usage.megabytes for usage in usages)
        row(f"{count:,}", *starts, f"{training_speed(model):,.0f} lines/s", f"{memory:.0f} MB")


@main.command()
@work_argument
@click.argument("data", type=click.Path(exists=True))
def ranks(work: Path, data: str) -> None:
    """Two epochs on DATA as two threads and as two ranks, three times each."""
    mpiexec = shutil.which("mpiexec", path=Path(sys.executable).parent) or "mpiexec"
    model = work / "model.safetensors"
    train = *TRAIN, data, "-o", model, "--force", "--epochs", 2, "--threads"
    header("Run", "Speed", "Validation CER")
    for _ in range(3):
        for name, command in {"2 threads": [*train, 2], "2 ranks": [mpiexec, "-n", 2, *train, 1]}.items():
            measure(*command)
            row(
                name,
                f"{training_speed(model):,.0f} lines/s",
                f"{lstmnet.load(model).parts.history[-1]['cer']:.2%}",
            )
    print(f"\nEach step sums {lstmnet.load(model).parts.network.parameters.nbytes:,} bytes.")


if __name__ == "__main__":
    main()
