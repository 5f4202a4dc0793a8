"""What Series and Parallel share."""

from dataclasses import dataclass

from lstmnet.network.layer import Layer


@dataclass(eq=False, init=False, repr=False)
class Container(Layer):
    layers: tuple[Layer, ...]

    def __init__(self, *layers: Layer) -> None:
        if not layers or not all(isinstance(layer, Layer) for layer in layers):
            raise ValueError(f"a {type(self).__name__} needs at least one layer, and takes only layers")
        self.layers = layers

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.layers))})"
