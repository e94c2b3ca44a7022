"""Writes the expected forecasts in data/: PyTorch's, in float64, by the authors' loop on seeded models.

Run it from the checkout with the benchmark's Python:
    PYTHONPATH=bench:scripts python tests/infer/make_fixtures.py
The cases and the inputs are those of cases.c.
"""

import tempfile
from pathlib import Path

import numpy as np
import tbl_transformer
import torch
from common import yoke
from safetensors.torch import load_file, save_file
from yoke_export import export_module

DATA = Path(__file__).parent / "data"
ODD = "--features 5 --width 72 --heads 3 --hidden 100 --layers 2 --decoder-layers 3 --positions 64"
WIDE = "--features 45 --width 330 --heads 5 --hidden 1100 --layers 1 --decoder-layers 2 --positions 8"
LONG = "--features 3 --width 10 --heads 2 --hidden 7 --layers 1 --positions 1100"
ENCODER = "--features 45 --width 330 --heads 5 --hidden 1100 --positions 130 --encoder-only"
TINY = "--features 2 --width 4 --heads 2 --hidden 3 --layers 1 --positions 3"
# name: sizes, samples, frames, steps
CASES = {
    "odd": (ODD, 1000, 7, 4),
    "one_frame": (ODD, 9, 1, 1),
    "many_steps": (ODD, 9, 3, 20),
    "many_frames": (ODD, 5, 50, 3),
    "wide": (WIDE, 40, 6, 3),
    "wide_many_steps": (WIDE, 3, 2, 5),
    "long": (LONG, 2, 1100, 2),
    "full": ("", 7, 5, 2),
    "pre_norm": (f"{WIDE} --norm-first --activation gelu", 5, 6, 3),
    "pre_norm_bare": (f"{ODD} --norm-first --no-last-norm --causal", 9, 3, 6),
    "post_norm_bare": (f"{ODD} --no-last-norm --activation gelu-tanh --epsilon 0.01", 9, 7, 3),
    "encoder": (f"{ENCODER} --layers 2", 5, 6, 4),
    "encoder_one_frame": (f"{ENCODER} --layers 2", 3, 1, 3),
    "encoder_causal": (
        f"{ENCODER} --layers 3 --causal --norm-first --activation gelu --no-last-norm",
        3,
        130,
        2,
    ),
}


def inputs(samples, frames, features):
    index = np.arange(samples * frames * features, dtype=np.uint64)
    whole = (index * index * 2654435761 + index * 40503) % 65521
    return (whole / 16384 - 2).reshape(samples, frames, features)


def write_expected(name, model, samples, frames, steps):
    forecast = tbl_transformer.Forecast(model.double(), steps, encode_once=False)
    with torch.inference_mode():
        result = forecast(torch.from_numpy(inputs(samples, frames, model.enc_inp.in_features)))
    np.save(DATA / f"{name}.npy", result.numpy().astype(np.float32))


def main():
    DATA.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.safetensors"
        for name, (sizes, *counts) in CASES.items():
            yoke("model", "-o", path, *sizes.split())
            write_expected(name, tbl_transformer.load(path), *counts)

        # Trained ReLU networks leave most hidden units at zero. This bias does so too.
        yoke("model", "-o", path, *WIDE.split())
        weights = {
            key: value - 0.625 * key.endswith("linear1.bias") for key, value in load_file(path).items()
        }
        write_expected("sparse", tbl_transformer.TblTransformer(weights, {"heads": "5"}), 40, 6, 3)

        # Checkpoints as PyTorch's side writes them, in half precision and under a wrapper's prefix.
        yoke("model", "-o", path, *TINY.split())
        for name, dtype, prefix in [
            ("float16", torch.float16, "module."),
            ("bfloat16", torch.bfloat16, "model."),
        ]:
            weights = {key: value.to(dtype) for key, value in load_file(path).items()}
            save_file({prefix + key: value for key, value in weights.items()}, DATA / f"{name}.safetensors")
            write_expected(name, tbl_transformer.TblTransformer(weights, {"heads": "2"}), 4, 3, 2)

        # What the exporter finds in a live module.
        metadata = {
            "heads": "2",
            "norm_first": "true",
            "activation": "gelu-tanh",
            "decoder_activation": "relu",
            "layer_norm_eps": "0.02",
            "last_norm_eps": "0.3",
        }
        model = tbl_transformer.TblTransformer(load_file(path), metadata)
        export_module(model, DATA / "exported.safetensors")
        write_expected("exported", model, 4, 3, 2)


if __name__ == "__main__":
    main()
