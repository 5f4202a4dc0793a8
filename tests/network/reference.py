"""Every layer and loss as its equations: plain NumPy in float64, on one (width, height, depth) line."""

import numpy as np

from lstmnet import network as n


def logistic(values):
    return 1 / (1 + np.exp(-values))


def softmax(values):
    powers = np.exp(values - values.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


ACTIVATIONS = {
    n.Activation.TANH: np.tanh,
    n.Activation.LOGISTIC: logistic,
    n.Activation.RELU: lambda values: np.maximum(values, 0),
    n.Activation.UNIT_CLIP: lambda values: np.clip(values, 0, 1),
    n.Activation.SYMMETRIC_CLIP: lambda values: np.clip(values, -1, 1),
    n.Activation.LINEAR: lambda values: values,
    n.Activation.SOFTMAX: softmax,
}
TURNS = {
    "x": lambda line: line[::-1],
    "y": lambda line: line[:, ::-1],
    "xy": lambda line: line.swapaxes(0, 1),
}


def forward(layer, line, weights, scores=False):
    """The output at inference. With `scores`, an output layer stops before its activation."""
    match layer:
        case n.Series():
            for child in layer.layers:
                line = forward(child, line, weights, scores)
            return line
        case n.Parallel():
            return np.concatenate([forward(child, line, weights) for child in layer.layers], axis=2)
        case n.Reversed():
            turn = TURNS[layer.axis]
            return turn(forward(layer.layer, turn(line), weights, scores))
        case n.FullyConnected() | n.Convolve():
            inputs = patches(line, *layer.window) if isinstance(layer, n.Convolve) else line
            sums = affine(inputs, weights[layer.matrix])
            return sums if scores and layer.loss is not n.Loss.NONE else ACTIVATIONS[layer.activation](sums)
        case n.Maxpool():
            return np.max(window_parts(line, *layer.window), axis=0)
        case n.Identity():
            return line
        case n.Upsample():
            return np.kron(line, np.ones((*layer.window[::-1], 1)))
        case n.Reconfig():
            return np.concatenate(window_parts(line, *layer.window), axis=2)
        case n.LSTM():
            return lstm(layer, line, weights[layer.matrix])
        case n.LSTM2D():
            return lstm_2d(layer, line, weights[layer.matrix])
        case n.FeedbackLSTM():
            sums = feedback_lstm(layer, line, weights[layer.matrix], weights[layer.softmax.matrix])
            return sums if scores else softmax(sums)
        case n.Dropout():
            return line * (1 - layer.probability) if layer.kind is n.DropoutKind.PLAIN else line
        case n.DropConnect():
            return forward(layer.layer, line, weights, scores)
    raise TypeError(layer)


def affine(inputs, weights):
    return inputs @ weights[:-1] + weights[-1]


def patches(line, y, x):
    width, height, _ = line.shape
    padded = np.pad(line, [(x // 2, x // 2), (y // 2, y // 2), (0, 0)])
    return np.concatenate([padded[dx : dx + width, dy : dy + height] for dx, dy in np.ndindex(x, y)], axis=2)


def window_parts(line, y, x):
    width, height = line.shape[0] // x, line.shape[1] // y
    return [line[dx::x, dy::y][:width, :height] for dx, dy in np.ndindex(x, y)]


def lstm(layer, line, weights):
    steps = line if layer.axis == "x" else line.swapaxes(0, 1)
    outputs = np.zeros((*steps.shape[:2], layer.size))
    hidden = state = np.zeros(outputs.shape[1:])
    for step in reversed(range(len(steps))) if layer.reverse else range(len(steps)):
        candidate, input_gate, forget_gate, output_gate = np.hsplit(
            affine(np.hstack([steps[step], hidden]), weights), 4
        )
        state = logistic(forget_gate) * state + logistic(input_gate) * np.tanh(candidate)
        hidden = outputs[step] = logistic(output_gate) * np.tanh(state)
    if layer.summarize:
        outputs = outputs[:1] if layer.reverse else outputs[-1:]
    return outputs if layer.axis == "x" else outputs.swapaxes(0, 1)


def lstm_2d(layer, line, weights):
    outputs, states = np.zeros((2, line.shape[0] + 1, line.shape[1] + 1, layer.size))
    for x, y in np.ndindex(line.shape[:2]):
        scores = np.r_[line[x, y], outputs[x - 1, y], outputs[x, y - 1], 1] @ weights
        candidate, input_gate, left, output_gate, above = np.split(scores, 5)
        from_left, from_above = logistic(left) * states[x - 1, y], logistic(above) * states[x, y - 1]
        kept = np.where((above > left) & (y > 0), from_above, from_left)
        states[x, y] = kept + logistic(input_gate) * np.tanh(candidate)
        outputs[x, y] = logistic(output_gate) * np.tanh(states[x, y])
    return outputs[:-1, :-1]


def feedback_lstm(layer, line, weights, softmax_weights):
    scores = np.zeros((*line.shape[:2], layer.outputs))
    for y in range(line.shape[1]):
        hidden, state, said = np.zeros(layer.size), np.zeros(layer.size), np.zeros(layer.feedback)
        for x in range(line.shape[0]):
            candidate, input_gate, forget_gate, output_gate = np.split(
                np.r_[line[x, y], said, hidden, 1] @ weights, 4
            )
            state = logistic(forget_gate) * state + logistic(input_gate) * np.tanh(candidate)
            hidden = logistic(output_gate) * np.tanh(state)
            scores[x, y] = affine(hidden, softmax_weights)
            said = softmax(scores[x, y])
            if layer.binary:
                said = [int(bit) for bit in f"{said.argmax():0{layer.feedback}b}"[::-1]]
    return scores


def loss(kind, scores, labels, blank):
    """The loss of one line, from its (steps, classes) scores before the activation."""
    if kind is n.Loss.CTC:
        return ctc(np.log(softmax(scores)), labels, blank)
    wanted = np.eye(scores.shape[1])[[*labels, *[blank] * (len(scores) - len(labels))]]
    if kind is n.Loss.SOFTMAX:
        return -(wanted * np.log(softmax(scores))).sum()
    return -(wanted * np.log(logistic(scores)) + (1 - wanted) * np.log(logistic(-scores))).sum()


def ctc(logs, labels, blank):
    states = np.full(2 * len(labels) + 1, blank)
    states[1::2] = labels
    may_skip = states != np.r_[blank, blank, states][:-2]
    reached = np.r_[0, np.full(len(states) - 1, -np.inf)]
    for frame in logs:
        before = np.r_[-np.inf, -np.inf, reached]
        skipping = np.where(may_skip, before[:-2], -np.inf)
        reached = np.logaddexp(np.logaddexp(reached, before[1:-1]), skipping) + frame[states]
    return -np.logaddexp.reduce(reached[-2:])
