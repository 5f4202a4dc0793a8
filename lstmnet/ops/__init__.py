"""The operations that layers, losses and the optimizer are made of, and the only way to the kernels.

Kernels check nothing, so each operation checks the sizes and dtypes of its arguments.
Activations are (rows, depth), with the rows of all lines packed as a `StrideMap` says.
"""

from lstmnet.kernels.emit.memory import BFLOAT16, FLOAT32, INT8
from lstmnet.kernels.workspace import Workspace, aligned_zeros
from lstmnet.ops.checks import as_activations, as_deltas, require_buffer, require_labels
from lstmnet.ops.convolution import MAX_FUSED_POOL, convolve, convolve_backward
from lstmnet.ops.ctc import ctc
from lstmnet.ops.deferring import (
    UnrecordableError,
    call,
    deferrable,
    deferred,
    immediately,
    is_deferrable,
    recording,
)
from lstmnet.ops.distortion import DISTORTION_FIELDS, Distortions, distort
from lstmnet.ops.elementwise import (
    add,
    cast,
    concatenate,
    copy,
    drop,
    normalize_pixels,
    rescale_lines,
    take_columns,
)
from lstmnet.ops.images import scale_to_columns, unfilter_png
from lstmnet.ops.linear import add_dense_gradient, dense, dense_backward
from lstmnet.ops.lstm import lstm, lstm_backward
from lstmnet.ops.machine import fastest_precision, has_fast_int8
from lstmnet.ops.spatial import gather, gather_backward, pool, pool_backward, upsample, upsample_backward
from lstmnet.ops.strides import StrideMap
from lstmnet.ops.updates import ALIGNMENT, Block, StepScalars, merge_gradients, update
from lstmnet.ops.wavefront import wavefront_lstm, wavefront_lstm_backward
from lstmnet.ops.weights import Weights

__all__ = [
    "ALIGNMENT",
    "BFLOAT16",
    "DISTORTION_FIELDS",
    "FLOAT32",
    "INT8",
    "MAX_FUSED_POOL",
    "Block",
    "Distortions",
    "StepScalars",
    "StrideMap",
    "UnrecordableError",
    "Weights",
    "Workspace",
    "add",
    "add_dense_gradient",
    "aligned_zeros",
    "as_activations",
    "as_deltas",
    "call",
    "cast",
    "concatenate",
    "convolve",
    "convolve_backward",
    "copy",
    "ctc",
    "deferrable",
    "deferred",
    "dense",
    "dense_backward",
    "distort",
    "drop",
    "fastest_precision",
    "gather",
    "gather_backward",
    "has_fast_int8",
    "immediately",
    "is_deferrable",
    "lstm",
    "lstm_backward",
    "merge_gradients",
    "normalize_pixels",
    "pool",
    "pool_backward",
    "recording",
    "require_buffer",
    "require_labels",
    "rescale_lines",
    "scale_to_columns",
    "take_columns",
    "unfilter_png",
    "update",
    "upsample",
    "upsample_backward",
    "wavefront_lstm",
    "wavefront_lstm_backward",
]
