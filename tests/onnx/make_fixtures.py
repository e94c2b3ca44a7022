"""Exports the models in data/ from PyTorch, with inputs and the outputs that ONNX Runtime gives for them.

Needs the packages of bench/requirements.txt. NAME.onnx has NAME.PORT.npy for each port; variants of a model,
NAME-VARIANT.onnx, share those files.
"""

import os
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
import torch
from torch import nn

DATA = Path(__file__).parent / "data"
SAMPLES = 37


class Function(nn.Module):
    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, x):
        return self.function(x, *self.layers)


class TwoInputs(nn.Module):
    """A cell's state and the number of its material give a flux and the likeliest of five regimes."""

    def __init__(self):
        super().__init__()
        self.materials = nn.Embedding(10, 8)
        self.body = nn.Sequential(
            nn.Linear(20, 64), nn.GELU(), nn.LayerNorm(64), nn.Linear(64, 64), nn.Tanh()
        )
        self.flux, self.regime = nn.Linear(64, 3), nn.Linear(64, 5)

    def forward(self, state, material):
        hidden = self.body(torch.cat([state, self.materials(material)], 1))
        return self.flux(hidden), self.regime(hidden).argmax(1)


def export(name, module, inputs, outputs=("y",), *, legacy=True, batch=None, free_axes=(), external=False):
    """`batch` fixes the first axis, as an export does unless it is told otherwise."""
    path = DATA / f"{name}.onnx"
    axes = ([] if batch else [0]) + list(free_axes)
    if legacy:
        options = {
            "dynamic_axes": {port: {axis: f"axis{axis}" for axis in axes} for port in [*inputs, *outputs]}
        }
    else:
        options = {"dynamic_shapes": [dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for _ in inputs]}
        options["external_data"] = external
    example = tuple(values[: batch or 3] for values in inputs.values())
    torch.onnx.export(
        module.eval(),
        example,
        path,
        input_names=list(inputs),
        output_names=list(outputs),
        dynamo=not legacy,
        verbose=False,
        **options,
    )
    model = onnx.load(path, load_external_data=False)
    for node in model.graph.node:  # these name the exporting machine's files
        node.ClearField("metadata_props")
        node.ClearField("doc_string")
    path.write_bytes(model.SerializeToString())


def save_answers(name, inputs, batch=SAMPLES, model=None):
    session = onnxruntime.InferenceSession(DATA / f"{model or name}.onnx")
    arrays = {port: values.numpy() for port, values in inputs.items()}
    pieces = [
        session.run(None, {port: values[first : first + batch] for port, values in arrays.items()})
        for first in range(0, SAMPLES, batch)
    ]
    for index, port in enumerate(session.get_outputs()):
        arrays[port.name] = np.concatenate([piece[index] for piece in pieces])
    for port, values in arrays.items():
        np.save(DATA / f"{name}.{port}.npy", values)


def good(name, module, inputs, outputs=("y",), **options):
    export(name, module, inputs, outputs, **options)
    save_answers(name, inputs, options.get("batch") or SAMPLES)


def x(*shape, dtype=torch.float32):
    return {"x": torch.randn(SAMPLES, *shape, dtype=dtype)}


def main():
    DATA.mkdir(exist_ok=True)
    torch.manual_seed(0)
    mlp = nn.Sequential(nn.Linear(16, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 8))
    good("mlp", mlp, x(16), legacy=False)
    cnn = nn.Sequential(
        *(nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU(), nn.Flatten(), nn.Linear(256, 4)),
    )
    good("cnn", cnn, x(1, 8, 8), legacy=False)
    export("cnn-legacy", cnn, x(1, 8, 8))
    export("cnn-batch1", cnn, x(1, 8, 8), legacy=False, batch=1)
    export("cnn-batch5", cnn, x(1, 8, 8), legacy=False, batch=5, external=True)
    inputs = {"state": torch.randn(SAMPLES, 12), "material": torch.randint(10, (SAMPLES,))}
    good("two", TwoInputs(), inputs, ("flux", "regime"), legacy=False)

    small = nn.Sequential(nn.Linear(4, 80), nn.Tanh(), nn.Linear(80, 2))
    good("small", small, x(4))
    export("small-batch1", small, x(4), legacy=False, batch=1, external=True)
    export("small-batch200", small, {"x": torch.randn(200, 4)}, batch=200)
    good("double", nn.Linear(4, 2).double(), x(4, dtype=torch.float64))
    good("squeezed", Function(lambda x, layer: layer(x).squeeze(), nn.Linear(4, 1)), x(4))
    # In a batch of one the largest value is the sample's own. Trial values are too small to show that.
    good("clipped", Function(lambda x: x / x.max().clamp(min=1e3)), {"x": 2e3 * x(4)["x"]}, batch=1)
    # Its reduction keeps the batch fixed, so a last batch has to be padded.
    export("peaked", Function(lambda x: x / x.abs().amax(1, keepdim=True)), x(4), batch=4)
    peaked = x(4)["x"].numpy()
    np.save(DATA / "peaked.x.npy", peaked)
    np.save(DATA / "peaked.y.npy", peaked / np.abs(peaked).max(1, keepdims=True))
    good("frames", nn.Sequential(nn.Conv2d(2, 3, 3), nn.Tanh()), x(2, 6, 5), free_axes=(2, 3))
    save_answers("frames_wide", x(2, 3, 9), model="frames")
    # The test makes these 16 MB of weights itself.
    export("large", nn.Linear(2048, 2048, bias=False), x(2048), legacy=False, batch=1, external=True)
    (DATA / "large.onnx.data").unlink()
    np.save(DATA / "two.state-fortran.npy", np.asfortranarray(inputs["state"].double().numpy()))
    np.save(DATA / "two.material-bytes.npy", inputs["material"].numpy().astype(np.uint8))

    export("bad-centred", Function(lambda x: x - 1e-3 * x.mean(0)), x(4))
    export("bad-centred-frames", Function(lambda x: x - x.mean(0)), x(4), free_axes=(1,))
    export("bad-recurrent", Function(lambda x, layer: layer(x)[0], nn.GRU(4, 2)), x(1, 4), batch=6)
    export("bad-numbered", Function(lambda x: x + torch.arange(x.shape[0])[:, None]), x(4))
    export("bad-total", Function(lambda x: x.sum(0)), x(4))
    export("bad-random", Function(lambda x: x + torch.randn_like(x)), x(4))
    export("bad-halves", Function(lambda x: x.reshape(-1, 2)), x(4))
    export("bad-pairs", Function(lambda x: x @ x.T), x(4))
    export("bad-half", Function(lambda x: x + x), x(4, dtype=torch.float16))


main()
