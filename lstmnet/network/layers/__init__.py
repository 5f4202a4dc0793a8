"""The built-in layers, one file for each. A line here exports a layer, and lets model files name it."""

from lstmnet.network.layers.convolve import Convolve as Convolve
from lstmnet.network.layers.dense import FullyConnected as FullyConnected
from lstmnet.network.layers.dropconnect import DropConnect as DropConnect
from lstmnet.network.layers.dropout import Dropout as Dropout
from lstmnet.network.layers.feedback import FeedbackLSTM as FeedbackLSTM
from lstmnet.network.layers.identity import Identity as Identity
from lstmnet.network.layers.lstm import LSTM as LSTM
from lstmnet.network.layers.lstm2d import LSTM2D as LSTM2D
from lstmnet.network.layers.maxpool import Maxpool as Maxpool
from lstmnet.network.layers.parallel import Parallel as Parallel
from lstmnet.network.layers.reconfig import Reconfig as Reconfig
from lstmnet.network.layers.reverse import Reversed as Reversed
from lstmnet.network.layers.series import Series as Series
from lstmnet.network.layers.upsample import Upsample as Upsample

BUILT_IN = {name: value for name, value in vars().items() if isinstance(value, type)}
