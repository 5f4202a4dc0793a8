#!/usr/bin/env python3
"""Train on one thread for each change to the defaults, and print the CER on VAL. See docs/training.md."""

import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from unittest.mock import patch

import click

import lstmnet
from lstmnet.threads import available_cores
from lstmnet.training.update_rules import UPDATE_RULES

# Settings, changes to the update rule, or replacements in the default spec.
CHANGES = {
    "Defaults": {},
    "Defaults, another seed": {"seed": 1},
    "No orthogonalization": {"rule": {"orthogonal": False}},
    "No input centring": {"rule": {"centred": False}},
    "AdamW's rate, 0.003": {"learning_rate": 0.003},
    "All three, which is AdamW": {"optimizer": "adam"},
    "float32 for bfloat16": {"precision": "float32"},
    "No augmentation": {"augment": 0},
    "No weight decay": {"weight_decay": 0},
    "No weight averaging": {"averaging": 0},
    "No dropout": [("Do0.1 ", ""), ("Do0.3 ", "")],
    "DropConnect in place of dropout": [("Do0.1 ", ""), ("Do0.3 ", ""), ("Lbx", "Dw0.2 Lbx")],
    "LSTMs of 64": [("Lbx128", "Lbx64")],
    "Height 36": [("1,60,", "1,36,"), ("S5,", "S3,")],
}


def run(data: str, val: str, epochs: int, options: dict) -> tuple[str, str]:
    """The spec, and a row of the table."""
    rule = UPDATE_RULES["muon"]._replace(**options.pop("rule", {}))
    with tempfile.TemporaryDirectory() as folder, patch.dict(UPDATE_RULES, muon=rule):
        start, path = time.process_time(), Path(folder, "model.safetensors")
        model = lstmnet.train(data, path, start="none", val=val, epochs=epochs, threads=1, **options)
    return (
        model.parts.network.spec,
        f"{model.parts.history[-1]['cer']:.2%} | {time.process_time() - start:.0f} s",
    )


def options_for(change: dict | list, spec: str) -> dict | None:
    if isinstance(change, dict):
        return change
    changed = spec
    for old, new in change:
        changed = changed.replace(old, new)
    return {"spec": changed} if changed != spec else None


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True))
@click.argument("val", type=click.Path(exists=True))
@click.option("--epochs", type=int, required=True)
@click.option("--only", metavar="TEXT", multiple=True, help="Only the defaults, and changes that hold TEXT.")
def main(data: str, val: str, epochs: int, only: tuple[str, ...]) -> None:
    print("| Change | Greedy CER | CPU time |\n|---|---|---|")
    work, spec = partial(run, data, val, epochs), ""
    with ProcessPoolExecutor(available_cores()) as pool:
        for kind in (dict, list):  # The first runs tell what the default spec is.
            chosen = {
                name: options_for(each, spec) for name, each in CHANGES.items() if isinstance(each, kind)
            }
            chosen = {
                name: options
                for name, options in chosen.items()
                if options is not None and (name == "Defaults" or any(text in name for text in only or [""]))
            }
            for name, (used, cells) in zip(chosen, pool.map(work, chosen.values()), strict=True):
                spec = spec or used
                print(f"| {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
