"""Operations without weights that choose among positions."""

from typing import NamedTuple

import numpy as np

from lstmnet.kernels import pooling
from lstmnet.kernels.emit.memory import BFLOAT16, FLOAT32, WORD
from lstmnet.kernels.emit.queue import flush
from lstmnet.kernels.workspace import Workspace
from lstmnet.ops.checks import as_activations, as_deltas, require_unreset, require_window
from lstmnet.ops.strides import StrideMap


class PoolTape(NamedTuple):
    argmax: np.ndarray  # (output rows, depth)
    strides: StrideMap
    window: tuple[int, int]
    workspace: Workspace
    resets: int


def pool(
    values: np.ndarray, strides: StrideMap, window: tuple[int, int], workspace: Workspace
) -> tuple[np.ndarray, StrideMap, PoolTape]:
    """The largest value of each channel in each whole (y, x) window."""
    require_window(window)
    values, out_strides = as_activations(values, strides.rows), strides.divided(window)
    shape = out_strides.rows, values.shape[1]
    out = workspace.empty(shape, FLOAT32 if values.dtype == BFLOAT16 else values.dtype)
    argmax = workspace.empty(shape, WORD)
    pooling.max_pool(values, strides.table, *window, out, argmax)
    return out, out_strides, PoolTape(argmax, strides, window, workspace, workspace.resets)


def pool_backward(tape: PoolTape, deltas: np.ndarray) -> np.ndarray:
    argmax, strides, window, workspace, resets = tape
    require_unreset(workspace, resets)
    input_deltas = workspace.empty((strides.rows, argmax.shape[1]), FLOAT32)
    pooling.max_unpool(as_deltas(deltas, argmax.shape), argmax, strides.table, *window, input_deltas)
    return input_deltas


def upsample(
    values: np.ndarray, strides: StrideMap, window: tuple[int, int], workspace: Workspace
) -> tuple[np.ndarray, StrideMap]:
    """Each position, repeated over a (y, x) window."""
    require_window(window)
    values, out_strides = as_activations(values, strides.rows), strides.multiplied(window)
    out = workspace.empty((out_strides.rows, values.shape[1]), values.dtype)
    pooling.repeat(values, out_strides.table, *window, out)
    return out, out_strides


def upsample_backward(
    deltas: np.ndarray, out_strides: StrideMap, window: tuple[int, int], workspace: Workspace
) -> np.ndarray:
    require_window(window)
    deltas = as_deltas(deltas, (out_strides.rows, deltas.shape[-1]))
    input_deltas = workspace.empty((out_strides.divided(window).rows, deltas.shape[1]), FLOAT32)
    pooling.sum_pool(deltas, out_strides.table, *window, input_deltas)
    return input_deltas


def gather(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    flush()
    return values[rows]


def gather_backward(deltas: np.ndarray, rows: np.ndarray, input_rows: int) -> np.ndarray:
    """No row may have been gathered twice."""
    deltas = as_deltas(deltas, (len(rows), deltas.shape[-1]))
    flush()
    input_deltas = np.zeros((input_rows, deltas.shape[1]), FLOAT32)
    input_deltas[rows] = deltas
    return input_deltas
