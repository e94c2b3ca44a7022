"""Writes data/: PyTorch's outputs, gradients and optimiser steps in float64, and files in Yoke's formats.

Run it with the benchmark's Python:  python tests/train/make_fixtures.py
The stacks, the values and the schedule are those of cases.c.
"""

import json
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import nn

DATA = Path(__file__).parent / "data"
FIELDS = ("transposed", "inputs", "outputs", "kernel", "stride", "padding", "activation", "slope")
HEINEX = [
    (False, 3, 8, 3, 1, 1, "leaky_relu", 0.1),
    (False, 8, 16, 4, 2, 1, "leaky_relu", 0.1),
    (False, 16, 32, 4, 2, 1, "leaky_relu", 0.1),
    (False, 32, 32, 3, 1, 1, "leaky_relu", 0.1),
    (True, 32, 16, 4, 2, 1, "leaky_relu", 0.1),
    (True, 16, 8, 4, 2, 1, "leaky_relu", 0.1),
    (False, 8, 1, 3, 1, 1, "identity", 0.0),
]
ODD = [
    (False, 2, 5, 5, 3, 2, "tanh", 0.0),
    (False, 5, 7, 2, 1, 0, "identity", 0.0),
    (True, 7, 6, 3, 2, 1, "leaky_relu", 0.25),
    (False, 6, 3, 1, 1, 0, "sigmoid", 0.0),
]
OPTIMISERS = {
    "adam": (torch.optim.Adam, {}),
    "tuned_adam": (torch.optim.Adam, {"betas": (0.5, 0.9), "eps": 1e-3}),
    "sgd": (torch.optim.SGD, {}),
    "momentum": (torch.optim.SGD, {"momentum": 0.9}),
    "adagrad": (torch.optim.Adagrad, {}),
    "rmsprop": (torch.optim.RMSprop, {}),
}
STEPS, CHECKPOINT_STEP = 6, 3


def values(shape, salt, scale=1.0):
    index = np.arange(np.prod(shape), dtype=np.uint64)
    whole = (index * index * 2654435761 + index * 40503 + salt * 7919) % 65521
    return torch.from_numpy((whole / 32768 - 1) * scale).float().double().reshape(shape)


def build(layers):
    modules = []
    for index, (transposed, inputs, outputs, kernel, stride, padding, activation, slope) in enumerate(layers):
        conv = (nn.ConvTranspose2d if transposed else nn.Conv2d)(inputs, outputs, kernel, stride, padding)
        own = values([conv.weight.numel() + outputs], 10 + index, 2 / (np.sqrt(inputs) * kernel))
        nn.utils.vector_to_parameters(own, conv.double().parameters())
        activations = {"leaky_relu": nn.LeakyReLU(slope), "tanh": nn.Tanh(), "sigmoid": nn.Sigmoid()}
        modules += [conv, activations[activation]] if activation in activations else [conv]
    return nn.Sequential(*modules)


def flat(tensors):
    return torch.cat([tensor.detach().flatten() for tensor in tensors])


def save(name, tensors, metadata=None):
    singles = {key: tensor.detach().float().clone() for key, tensor in tensors.items()}
    save_file(singles, DATA / f"{name}.safetensors", metadata)


@torch.no_grad()
def avoid_kinks(model, frames):
    """Moves each bias a little, so that no rounding can take a value across a leaky ReLU's kink at 0.

    Among a million values one would be, and that alone would change a gradient in its third digit.
    """
    for module in model:
        if hasattr(module, "bias"):
            for channel, plane in enumerate(module(frames).transpose(0, 1)):
                near = plane.flatten()[plane.flatten().abs().argsort()[:400]].sort().values
                widest = near.diff().argmax()
                module.bias[channel] = (module.bias[channel] - near[widest : widest + 2].mean()).float()
        frames = module(frames)
    return flat(module.bias for module in model if hasattr(module, "bias"))


def one_pass(model, inputs):
    outputs = model(inputs)
    targets = values(outputs.shape, 2)
    loss = nn.functional.mse_loss(outputs, targets)
    loss.backward()
    answers = {"outputs": outputs, "loss": loss[None], "gradients": flat(p.grad for p in model.parameters())}
    return answers, targets


def save_stored_formats(model, optimiser):
    layers = json.dumps([dict(zip(FIELDS, layer, strict=True)) for layer in ODD])
    metadata = {"format": "pt", "yoke.version": "1", "yoke.layers": layers, "note": "from a fixture"}
    moments = {
        f"optimiser.{name}": flat(optimiser.state[p][key] for p in model.parameters())
        for name, key in [("first_moments", "exp_avg"), ("second_moments", "exp_avg_sq")]
    }
    state = {"yoke.optimiser": "adam", "yoke.steps": str(CHECKPOINT_STEP)}
    save("checkpoint-1", model.state_dict() | moments, metadata | state)
    save("weights-1", build(ODD).state_dict(), metadata)
    save("pytorch", build(ODD).state_dict())


def trajectory(name, inputs, targets):
    model = build(ODD)
    start = flat(model.parameters())
    kind, options = OPTIMISERS[name]
    optimiser, losses = kind(model.parameters(), lr=1, **options), []
    for step in range(STEPS):
        if name == "adam" and step == CHECKPOINT_STEP:
            save_stored_formats(model, optimiser)
        batch = [(3 * step + i * i) % len(inputs) for i in range(5 - step % 2)]
        optimiser.param_groups[0]["lr"] = (1.0 if kind is torch.optim.SGD else 0.02) / (1 + step)
        optimiser.zero_grad()
        loss = nn.functional.mse_loss(model(inputs[batch]), targets[batch])
        loss.backward()
        optimiser.step()
        losses.append(loss)
    return {f"{name}.losses": flat(losses), f"{name}.change": flat(model.parameters()) - start}


def main():
    DATA.mkdir(exist_ok=True)
    model, inputs = build(HEINEX), values([3, 3, 100, 100], 1)
    save("heinex", {"biases": avoid_kinks(model, inputs)} | one_pass(model, inputs)[0])
    inputs = values([11, 2, 13, 17], 1)
    answers, targets = one_pass(build(ODD), inputs)
    for name in OPTIMISERS:
        answers |= trajectory(name, inputs, targets)
    save("odd", answers)


if __name__ == "__main__":
    main()
