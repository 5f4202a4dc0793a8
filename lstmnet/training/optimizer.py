"""Turning gradients into changes of weights."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np

from lstmnet.cluster import Cluster
from lstmnet.errors import InputError
from lstmnet.kernels import updates
from lstmnet.kernels.emit.memory import WIDE
from lstmnet.kernels.orthogonal import orthogonalize
from lstmnet.network import LSTM, Loss, Network, Workspace
from lstmnet.threads import Threads
from lstmnet.training.settings import Settings

MUON_ITERATIONS = 5
_MUON_SIZE = 0.2  # The root mean square of a Muon step, about that of Adam's, so that they share a rate.
_MUON_INPUTS = 32  # With fewer there is little to orthogonalize, and Adam does better.
_MUON_COLUMNS = 256  # Wider matrices are cut up: the cost grows with the square of the width.


@dataclass
class LayerState:
    """What the optimizer knows of one matrix, besides its moments."""

    steps: int = 0
    rate: float = 1.0  # Its factor on the learning rate.
    kept: float = 0.0  # How much of the recent gradients went the way that the weights were moving,
    reversed: float = 0.0  # and how much against it.

    @property
    def reversed_share(self) -> float:
        return self.reversed / (self.kept + self.reversed or 1)


class Optimizer:
    """Updates the layers of `network` that are not frozen; a frozen layer's state waits for it to thaw.

    `gradients` has one row for each thread. `average` trails the weights, and is usually the better model.
    """

    def __init__(self, network: Network, settings: Settings, threads: Threads, precision: np.dtype) -> None:
        self.network, self.settings, self.threads, self.precision = network, settings, threads, precision
        self.gradients = network.zeros(threads.count)
        self.first, self.second, self.average = network.zeros(3)
        self.average[:] = network.parameters
        self.layers = {name: LayerState() for name in network.matrices}
        for pattern, rate in settings.layer_rates.items():
            for name in layers_named(network, pattern, "layer_rates"):
                self.layers[name].rate = rate
        self._workspaces = {name: Workspace() for name in self.layers}
        self._largest_first = sorted(self.layers, key=lambda name: -network.matrices[name].values.size)

    def step(self, scale: float, rate: float, average_share: float, cluster: Cluster) -> bool:
        """Descend along `scale` times the summed gradients, and clear them. False if they were not finite."""
        square_sum = self._merge(self.gradients)
        if cluster.size > 1:
            cluster.sum(self.gradients[0])
            square_sum = self._merge(self.gradients[:1])
        if not np.isfinite(square_sum):
            self.gradients[0] = 0
            return False
        scale /= max(1.0, scale * square_sum**0.5 / self.settings.clip)
        learning = [name for name in self._largest_first if not self.network.matrices[name].frozen]
        self.threads.map(lambda name: self._update(name, scale, rate, average_share), learning)
        return True

    def restart_from(self, weights: np.ndarray) -> None:
        self.network.parameters[:] = self.average[:] = weights
        self.first[:] = self.second[:] = 0
        for state in self.layers.values():
            state.steps = 0
        self.network.refresh()

    def _merge(self, gradients: np.ndarray) -> float:
        parts, vectors = self.threads.count, gradients.shape[1] // WIDE
        squares = np.zeros((parts, 1), np.float32)

        def merge(part: int) -> None:
            start, stop = (vectors * edge // parts * WIDE for edge in (part, part + 1))
            updates.merge_gradients(gradients, start, stop, squares[part])

        self.threads.map(merge, range(parts))
        return float(squares.sum(dtype=np.float64))

    def _update(self, name: str, scale: float, rate: float, average_share: float) -> None:
        settings, state, matrix = self.settings, self.layers[name], self.network.matrices[name]
        state.steps += 1
        rate *= state.rate
        correction = (1 - settings.second_momentum**state.steps) ** 0.5 / (1 - settings.momentum**state.steps)
        start, (rows, columns) = self.network.slices[name].start, matrix.values.shape
        weights = slice(start, start + (rows - 1) * columns)
        biases = slice(weights.stop, weights.stop + columns)
        elementwise = "adam" if settings.optimizer == "muon" else settings.optimizer
        blocks, agreement = self._muon_blocks(name), np.zeros(2, np.float32)
        for part, rule, decay in [
            (weights, "nesterov" if blocks else elementwise, settings.weight_decay or 0),
            (biases, elementwise, 0),
        ]:
            direction = self.gradients[0, part]
            moments = (
                self.first[part],
                self.second[part],
                scale,
                float(settings.momentum),
                float(settings.second_momentum),
            )
            updates.find_direction(direction, *moments, correction, agreement, rule=rule)
            for block in blocks if rule == "nesterov" else ():
                self._workspaces[name].reset()
                size = _MUON_SIZE * max(rows - 1, len(block)) ** 0.5
                orthogonalize(
                    direction.reshape(-1, columns),
                    block,
                    size,
                    MUON_ITERATIONS,
                    self.precision,
                    self._workspaces[name],
                )
            shrink = max(0.0, 1.0 - rate * decay)
            updates.descend(
                self.network.parameters[part], direction, rate, shrink, self.average[part], average_share
            )
        state.kept += float(agreement[0])
        state.reversed += float(agreement[1])
        matrix.refresh()

    def _muon_blocks(self, name: str) -> list[range]:
        """The ranges of columns to orthogonalize: each gate is a map of its own."""
        layer = self.network.layers[name]
        rows, columns = layer.matrix.values.shape
        if self.settings.optimizer != "muon" or layer.loss is not Loss.NONE or rows <= _MUON_INPUTS:
            return []
        width = min(columns // 4 if isinstance(layer, LSTM) else columns, _MUON_COLUMNS)
        return [range(first, min(first + width, columns)) for first in range(0, columns, width)]


def layers_named(network: Network, pattern: str, setting: str) -> list[str]:
    """The layers that a name such as "lstm1" or "conv*" stands for."""
    if names := [name for name in network.matrices if fnmatchcase(name, pattern.lower())]:
        return names
    raise InputError(f"{setting}: no layer is called {pattern!r}; use {', '.join(network.matrices)}")
