"""The TBL-Transformer from stock PyTorch layers: the peer in benchmarks, and the tests' reference."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn

ACTIVATIONS = {
    "relu": nn.functional.relu,
    "gelu": nn.functional.gelu,
    "gelu-tanh": partial(nn.functional.gelu, approximate="tanh"),
}


def causal_mask(tokens: Tensor) -> Tensor:
    length = tokens.shape[1]
    return torch.full((length, length), -torch.inf, dtype=tokens.dtype, device=tokens.device).triu(1)


class PositionalTable(nn.Module):
    pe: Tensor

    def __init__(self, positions: int, width: int) -> None:
        super().__init__()
        self.register_buffer("pe", torch.zeros(positions, 1, width))

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens + self.pe[: tokens.shape[1], 0]


class TblTransformer(nn.Module):
    """Takes [samples, frames, features]. `metadata` tells what `weights` cannot, as in a checkpoint."""

    def __init__(self, weights: dict[str, Tensor], metadata: Mapping[str, str], adopt: bool = False) -> None:
        super().__init__()
        width, features = weights["enc_inp.weight"].shape
        epsilon = float(metadata.get("layer_norm_eps", 1e-5))
        activation = metadata.get("activation", "relu")

        def stack_arguments(name: str, layer_type: type[nn.Module], activation: str) -> tuple[Any, ...]:
            layer = layer_type(
                width,
                int(metadata["heads"]),
                weights[f"{name}.layers.0.linear1.weight"].shape[0],
                activation=ACTIVATIONS[activation],
                layer_norm_eps=epsilon,
                batch_first=True,
                norm_first=metadata.get("norm_first") == "true",
            )
            depth = sum(key.startswith(name) and key.endswith("linear1.bias") for key in weights)
            norm = nn.LayerNorm(width, float(metadata.get("last_norm_eps", epsilon)))
            return layer, depth, norm if f"{name}.norm.weight" in weights else None

        self.causal = metadata.get("causal") == "true"
        self.has_decoder = "dec_inp.weight" in weights
        self.enc_inp = nn.Linear(features, width)
        self.linear_map = nn.Linear(width, weights["linear_map.bias"].shape[0])
        self.positional_enc_layer = PositionalTable(weights["positional_enc_layer.pe"].shape[0], width)
        self.encoder = nn.TransformerEncoder(
            *stack_arguments("encoder", nn.TransformerEncoderLayer, activation), enable_nested_tensor=False
        )
        if self.has_decoder:
            self.dec_inp = nn.Linear(features, width)
            activation = metadata.get("decoder_activation", activation)
            self.decoder = nn.TransformerDecoder(
                *stack_arguments("decoder", nn.TransformerDecoderLayer, activation)
            )
        self.load_state_dict(weights, assign=adopt)
        self.eval()

    def encode(self, frames: Tensor) -> Tensor:
        tokens = self.positional_enc_layer(self.enc_inp(frames))
        return self.encoder(tokens, causal_mask(tokens) if self.causal else None, is_causal=self.causal)

    def decode(self, known: Tensor, memory: Tensor) -> Tensor:
        tokens = self.dec_inp(known)
        return self.linear_map(self.decoder(tokens, memory, tgt_mask=causal_mask(tokens), tgt_is_causal=True))


class Forecast(nn.Module):
    """The authors' loop reruns the whole model at each step; `encode_once` is the obvious improvement."""

    def __init__(self, model: TblTransformer, steps: int, encode_once: bool) -> None:
        super().__init__()
        self.model, self.steps, self.encode_once = model, steps, encode_once
        self.eval()

    def forward(self, frames: Tensor) -> Tensor:
        if not self.model.has_decoder:
            return self.slide_window(frames)
        known = frames[:, -1:]
        memory = self.model.encode(frames)
        for step in range(self.steps):
            if step > 0 and not self.encode_once:
                memory = self.model.encode(frames)
            known = torch.cat([known, self.model.decode(known, memory)[:, -1:]], dim=1)
        return known[:, 1:]

    def slide_window(self, frames: Tensor) -> Tensor:
        for step in range(self.steps):
            newest = self.model.encode(frames[:, step:])[:, -1:]
            frames = torch.cat([frames, self.model.linear_map(newest)], dim=1)
        return frames[:, -self.steps :]


def load(path: Path) -> TblTransformer:
    with safe_open(path, "pt") as file:
        return TblTransformer(load_file(path), file.metadata())


def load_mapped(path: Path) -> TblTransformer:
    """The quickest start: no weight is initialised or copied."""
    weights = load_file(path)
    with safe_open(path, "pt") as file, torch.device("meta"):
        return TblTransformer(weights, file.metadata(), adopt=True)
