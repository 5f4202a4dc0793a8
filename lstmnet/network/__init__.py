"""Layers, the values between them, and their losses. See docs/network.md."""

from lstmnet.kernels.emit.memory import BFLOAT16, FLOAT32, INT8
from lstmnet.kernels.workspace import Workspace
from lstmnet.network.containers import Parallel, Series
from lstmnet.network.convolve import Convolve
from lstmnet.network.dense import Activation, FullyConnected
from lstmnet.network.dropout import DropConnect, Dropout, DropoutKind
from lstmnet.network.feedback import FeedbackLSTM
from lstmnet.network.io import NetworkIO, Shape, StrideMap
from lstmnet.network.layer import Layer, Loss, Pass, WeightedLayer
from lstmnet.network.losses import compute_loss
from lstmnet.network.lstm import LSTM
from lstmnet.network.lstm2d import LSTM2D
from lstmnet.network.matrix import Matrix
from lstmnet.network.network import Network
from lstmnet.network.reshape import Maxpool, Reconfig, Reversed

__all__ = [
    "BFLOAT16",
    "FLOAT32",
    "INT8",
    "LSTM",
    "LSTM2D",
    "Activation",
    "Convolve",
    "DropConnect",
    "Dropout",
    "DropoutKind",
    "FeedbackLSTM",
    "FullyConnected",
    "Layer",
    "Loss",
    "Matrix",
    "Maxpool",
    "Network",
    "NetworkIO",
    "Parallel",
    "Pass",
    "Reconfig",
    "Reversed",
    "Series",
    "Shape",
    "StrideMap",
    "WeightedLayer",
    "Workspace",
    "compute_loss",
]
