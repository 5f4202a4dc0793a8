"""The programs that lstmnet is timed against, each set up to run as fast as it can."""

import logging
import os
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from lstmnet import Recognizer
from lstmnet.lines.line import Line
from lstmnet.network import LSTM, Convolve, Dropout, FullyConnected, Layer, Maxpool, Parallel, Reconfig

BATCH = 16


def seconds(*command: object, cores: int | None = None, **environment: object) -> float:
    """The time of a whole process, if need be on only so many cores."""
    pinning = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))] if cores else []
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    start = time.perf_counter()
    subprocess.run([*pinning, *map(str, command)], env=variables, check=True, capture_output=True)
    return time.perf_counter() - start


def cpu_seconds(*command: object, **environment: object) -> tuple[float, str]:
    """The CPU time of a whole process, and what it prints."""
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    before = os.times()
    printed = subprocess.run(list(map(str, command)), env=variables, check=True, capture_output=True).stdout
    after = os.times()
    used = after.children_user + after.children_system - before.children_user - before.children_system
    return used, printed.decode()


def rate(work: Callable[[], object], duration: float = 1.0) -> float:
    """Calls a second, after one to warm up."""
    work()
    start, calls = time.perf_counter(), 0
    while (taken := time.perf_counter() - start) < duration:
        work()
        calls += 1
    return calls / taken


def lstmtraining(lines: Sequence[Line], model: Recognizer, spec: str, folder: Path) -> float:
    """Lines a second on one thread or two, whichever is faster, not counting the start."""
    listing, starter = folder / "list.train", folder / "starter.traineddata"
    if not listing.exists():
        model.save(starter)
        for number, line in enumerate(lines):
            image, stem = Image.fromarray(line.image()), folder / f"line{number}"
            image.save(f"{stem}.png")
            box = f"0 0 {image.width} {image.height} 0"
            Path(f"{stem}.box").write_text(f"WordStr {box} #{line.text}\n\t {box}\n", "utf-8")
            seconds("tesseract", f"{stem}.png", stem, "--psm", 13, "lstm.train", OMP_THREAD_LIMIT=1)
        listing.write_text("".join(f"{path}\n" for path in sorted(folder.glob("*.lstmf"))))

    def train(iterations: int, threads: int) -> float:
        for old in folder.glob("run*"):
            old.unlink()
        files = "--traineddata", starter, "--train_listfile", listing, "--model_output", folder / "run"
        options = "--net_spec", spec.replace("O1c", "O1c1"), "--max_iterations", iterations
        return seconds("lstmtraining", *files, *options, OMP_THREAD_LIMIT=threads)

    return max((len(lines) - 1) / (train(len(lines), threads) - train(1, threads)) for threads in (1, 2))


def tesseract(images: Sequence[Path], model: Path, folder: Path) -> float:
    """Seconds on one core."""
    listing = folder / "images.txt"
    listing.write_text("".join(f"{image}\n" for image in images))
    options = "--psm", 13, "--tessdata-dir", model.parent, "-l", model.stem
    return seconds("tesseract", listing, "-", *options, cores=1, OMP_THREAD_LIMIT=1)


def onnx_runtime(model: Recognizer, width: int, int8: bool, folder: Path) -> float:
    """Lines a second on one core, at the better of two batch sizes."""
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic

    model.save(path := folder / "peer.onnx")
    if int8:  # Its int8 convolution is slower than its float one.
        logging.getLogger().setLevel(logging.ERROR)
        quantize_dynamic(path, path, op_types_to_quantize=["LSTM", "MatMul"])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(path, options)
    shape = BATCH, 1, model.parts.preprocessing.height, width
    images = np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)
    return max(n * rate(lambda n=n: session.run(None, {"image": images[:n]})) for n in (BATCH // 2, BATCH))


def pytorch(model: Recognizer, width: int, characters: int) -> float:
    """Lines a second in training on two threads, in float32 or bfloat16, whichever is faster.

    This is its best case: one batch of lines of one width, with no loading or augmentation.
    """
    import torch

    torch.set_num_threads(2)
    torch.set_flush_denormal(True)
    network = model.parts.network
    modules, steps = zip(*map(_in_torch, network.root.layers), strict=True)
    weights = torch.nn.ModuleList(modules).parameters()
    optimizer = torch.optim.AdamW(weights, fused=True)
    images = torch.rand(BATCH, 1, network.input_shape.height, width).to(memory_format=torch.channels_last)
    labels = torch.randint(1, network.output_shape.depth, (BATCH, characters))

    def step(bfloat16: bool) -> None:
        x = images
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            for forward in steps:
                x = forward(x)
        lengths = [len(x)] * BATCH, [characters] * BATCH
        optimizer.zero_grad()
        torch.nn.functional.ctc_loss(x.float().log_softmax(-1), labels, *lengths).backward()
        optimizer.step()

    return max(BATCH * rate(lambda chosen=bfloat16: step(chosen), 2) for bfloat16 in (False, True))


def _in_torch(layer: Layer) -> tuple[object, Callable]:
    """A module and its forward function. Images are (lines, depth, y, x), sequences (x, lines, depth)."""
    from torch import nn

    match layer:
        case Convolve():  # The activation follows the pooling, which is cheaper.
            module = nn.Conv2d(layer.inputs, layer.outputs, layer.window, padding="same")
        case Maxpool():
            module = nn.Sequential(nn.MaxPool2d(layer.window), nn.Hardtanh())
        case Dropout():
            module = nn.Dropout(layer.probability)
        case FullyConnected():
            module = nn.Linear(layer.inputs, layer.outputs)
        case Reconfig():
            return nn.Identity(), lambda x: x.permute(3, 0, 2, 1).flatten(2)
        case Parallel(layers=[first, _]):
            module = nn.LSTM(first.inputs, first.size, bidirectional=True)
            return module, lambda x: module(x)[0]
        case LSTM(axis="y"):
            module = nn.LSTM(layer.inputs, layer.size)
            return module, lambda x: module(x.permute(2, 3, 0, 1).flatten(1, 2))[0][-1].unflatten(
                0, (-1, len(x))
            )
        case LSTM():
            module = nn.LSTM(layer.inputs, layer.size)
            return module, lambda x: module(x.flip(0))[0].flip(0) if layer.reverse else module(x)[0]
    return module, module
