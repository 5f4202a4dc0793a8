"""Line finding, as the trainer sees it. An example is one random crop of a page."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lstmnet.models import SegmentationModel
from lstmnet.network import Network, NetworkIO, Workspace
from lstmnet.segmentation import LineFinder
from lstmnet.segmentation.maps import MAPS
from lstmnet.segmentation.matching import match_lines
from lstmnet.threads import Threads
from lstmnet.training.task import Score
from lstmnet.training.tasks.segmentation.crops import CROP, CropSource
from lstmnet.training.tasks.segmentation.pages import MarkedPage
from lstmnet.training.tasks.segmentation.targets import draw_targets

_CROP_WEIGHT = 1000.0  # About the cells of a crop that lie near a baseline.
_MOST_CROPS = 24  # Of one page in an epoch, so that a few large pages do not outweigh the rest.
_CROPS_A_VALIDATED_PAGE = 6  # They cost the same.
_FLOOR = 1e-7


class Crop(NamedTuple):
    page: int
    seed: int
    cost: int = math.prod(CROP)
    weight: float = _CROP_WEIGHT


class SegmentationTask:
    metric = "line_error"  # One minus the F1 score of the found lines.

    def __init__(
        self,
        training: Sequence[MarkedPage],
        validation: Sequence[MarkedPage],
        augment: float,
        threads: Threads,
    ) -> None:
        self._sources = [CropSource(page) for page in training]
        self._validation, self._augment, self._threads = validation, augment, threads
        counts = [min(source.crops_to_cover, _MOST_CROPS) for source in self._sources]
        self._pages = np.repeat(np.arange(len(counts)), counts)  # Of each example.
        self.sizes = np.full(len(self._pages), math.prod(CROP))
        self.total_weight = _CROP_WEIGHT * len(self._pages)
        self.validation_size = _CROPS_A_VALIDATED_PAGE * len(validation)

    def draw(self, numbers: np.ndarray, rng: np.random.Generator) -> list[Crop]:
        return [Crop(page, int(rng.integers(1 << 62))) for page in self._pages[numbers].tolist()]

    def batch(self, samples: Sequence[Crop], workspace: Workspace) -> tuple[NetworkIO, np.ndarray]:
        """The targets are (2, crops, cells, maps): the right values, and their weights."""
        crops = [
            self._sources[each.page].crop(np.random.default_rng(each.seed), self._augment) for each in samples
        ]
        targets = np.stack([draw_targets(segments, CROP) for _, segments in crops], axis=1)
        x = NetworkIO.from_lines([ink[..., None] for ink, _ in crops])
        return x, targets.reshape(2, len(crops), -1, MAPS)

    def loss(
        self, output: NetworkIO, targets: np.ndarray, workspace: Workspace
    ) -> tuple[np.ndarray, np.ndarray]:
        """Weighted cross-entropy."""
        right, weights = targets
        given = output.data.reshape(right.shape)
        terms = right * np.log(given + _FLOOR) + (1 - right) * np.log(1 - given + _FLOOR)
        return -(weights * terms).sum(axis=(1, 2)), (weights * (given - right)).reshape(-1, MAPS)

    def validate(self, network: Network) -> Score:
        finder = LineFinder(self.model(network))

        def count(page: MarkedPage) -> tuple[int, int]:
            found = [line for lines in finder.baselines(np.asarray(page.image)) for line in lines]
            return len(match_lines(page.lines, found)), len(page.lines) + len(found)

        matched, total = np.sum(self._threads.map(count, self._validation), axis=0).tolist()
        return Score(1 - 2 * matched / total, total)

    def model(self, network: Network) -> SegmentationModel:
        return SegmentationModel(network)
