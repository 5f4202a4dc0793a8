"""Comparing what a model reads with what was transcribed."""

from lstmnet.evaluation.running import evaluate, evaluate_prepared, score
from lstmnet.evaluation.scores import Comparison, Evaluation

__all__ = ["Comparison", "Evaluation", "evaluate", "evaluate_prepared", "score"]
