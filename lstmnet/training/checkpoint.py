"""A run's files, and the state that lets it go on exactly where it stopped."""

import contextlib
import json
import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from lstmnet import outputs
from lstmnet.errors import InputError
from lstmnet.formats.files import READABLE_SUFFIXES, require_suffix
from lstmnet.formats.native import TrainingState, read_checkpoint, write_native
from lstmnet.network import Layer
from lstmnet.storage import NATIVE, write_atomically
from lstmnet.training.optimizer import LayerOptimizerState
from lstmnet.training.settings import Settings
from lstmnet.training.state import Snapshot, TrainerState

LOG_SUFFIX = ".log.jsonl"
_OTHER_RELEASE_LINES = 0.05  # The share of lines that it may use or skip differently.
_log = logging.getLogger("lstmnet")

# What a run's identity holds besides its settings, as messages call it.
_IDENTITY_LABELS = {
    "pretrained": "the starting model",
    "network": "the network",
    "loss": "the loss",
    "training_data": "the training data",
    "validation_data": "the validation data",
}


class RunFiles:
    """The model, and beside it its checkpoint and its log."""

    def __init__(self, model: Path) -> None:
        self.model = model
        stem = model.stem if require_suffix(model, READABLE_SUFFIXES) == NATIVE else model.name
        self.checkpoint = model.parent / f"{stem}.checkpoint{NATIVE}"
        self.log = model.parent / f"{stem}{LOG_SUFFIX}"

    @contextlib.contextmanager
    def claimed(self, inputs: list[Path | None], force: bool, resume: bool) -> Iterator[None]:
        def is_own(_: Path) -> bool:
            return force or (resume and self.checkpoint.exists())

        fix = "add --resume to go on, --force to replace it, or rename it"
        if resume:
            fix = "with no checkpoint to resume, train it further with --from and another -o, or add --force"
        with (
            outputs.claim(self.model, inputs, is_own, fix),
            outputs.claim(self.checkpoint, inputs, is_own, fix),
            outputs.claim(self.log, inputs, is_own, fix),
        ):
            yield

    def save(self, best: Any, snapshot: Snapshot, settings: Settings, identity: dict[str, Any]) -> None:
        """The checkpoint is also a model: `best`."""
        history = snapshot.state.history
        values = {
            "identity": identity,
            "settings": asdict(settings),
            "trainer": asdict(replace(snapshot.state, history=[])),
            "optimizer": {name: asdict(state) for name, state in snapshot.layers.items()},
        }
        write_native(replace(best, history=history), self.checkpoint, TrainingState(snapshot.arrays, values))
        write_atomically(self.log, (json.dumps(record).encode() + b"\n" for record in history))


class Checkpoint:
    """A saved run, to be resumed. `settings` are those that it was planned with, with nothing left open."""

    def __init__(self, path: Path, layers: Iterable[type[Layer]] = ()) -> None:
        self.path = path
        self.best: Any  # A model of the run's task.
        self.best, saved = read_checkpoint(path, layers)
        try:
            self._identity = dict(saved.values["identity"])
            self.settings = Settings().changed(**saved.values["settings"])
            state = replace(_typed(TrainerState, saved.values["trainer"]), history=self.best.history)
            states = {
                name: _typed(LayerOptimizerState, each) for name, each in saved.values["optimizer"].items()
            }
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise self._damaged() from error
        self.snapshot = Snapshot(state, self.best.network, saved.arrays, states)

    def recorded(self, name: str) -> object:
        """An entry of the run's identity, or None."""
        return self._identity.get(name)

    def require_same(self, identity: dict[str, Any]) -> None:
        """Refuse to go on with other data or settings, and name the change."""
        for name, value in json.loads(json.dumps(identity)).items():
            if name not in self._identity:
                raise self._damaged()
            if self._identity[name] != value:
                before, now = (
                    "not given" if each is None else each for each in (self._identity[name], value)
                )
                raise InputError(
                    f"cannot resume, as {_IDENTITY_LABELS.get(name, name)} changed from {before} to {now}",
                    "undo that, or start anew with --force",
                    self.path,
                )

    def require_same_data(self, identity: dict[str, Any], same_alphabet: bool) -> None:
        """Another release may prepare the same lines a little differently. Then only their number tells."""
        same_code = self._identity.get("preparation") == identity["preparation"]
        data = {name: identity[name] for name in ("training_data", "validation_data")}
        before, now = (sum(_count(each.get(name)) for name in data) for each in (self._identity, data))
        if same_code or not same_alphabet or abs(now - before) > _OTHER_RELEASE_LINES * before:
            self.require_same(data)
        elif not data.items() <= self._identity.items():
            _log.warning("%s is from another release, and its lines now differ a little.", self.path)
        self.require_same({"network": identity["network"]})

    def _damaged(self) -> InputError:
        return InputError("its training state is damaged", "start a new run from it with --from", self.path)


def _count(data: object) -> int:
    """Of "3,101 lines with checksum ..."."""
    return int(re.sub(r"\D", "", str(data).partition(" ")[0]) or 0)


def _typed(kind: type, values: dict[str, Any]) -> Any:
    state = kind(**values)
    for each in fields(state):
        value = getattr(state, each.name)
        if each.name != "history" and not (isinstance(value, each.type | int) and (value or 0) >= 0):  # type: ignore[operator]
            raise ValueError(each.name)
    return state
