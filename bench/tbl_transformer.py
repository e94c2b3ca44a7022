"""The TBL-Transformer from stock PyTorch layers: the peer in benchmarks, and the tests' reference."""

from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn


class PositionalTable(nn.Module):
    pe: Tensor

    def __init__(self, positions: int, width: int) -> None:
        super().__init__()
        self.register_buffer("pe", torch.zeros(positions, 1, width))

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens + self.pe[: tokens.shape[1], 0]


class TblTransformer(nn.Module):
    """Takes [samples, frames, features]. Every size but the head count is read from `weights`."""

    def __init__(self, weights: dict[str, Tensor], heads: int) -> None:
        super().__init__()
        width, features = weights["enc_inp.weight"].shape
        hidden = weights["encoder.layers.0.linear1.weight"].shape[0]

        def depth(stack: str) -> int:
            return sum(key.startswith(stack) and key.endswith("linear1.bias") for key in weights)

        self.enc_inp = nn.Linear(features, width)
        self.dec_inp = nn.Linear(features, width)
        self.linear_map = nn.Linear(width, weights["linear_map.bias"].shape[0])
        self.positional_enc_layer = PositionalTable(weights["positional_enc_layer.pe"].shape[0], width)
        self.encoder = nn.TransformerEncoder(
            nn.TransformerEncoderLayer(width, heads, hidden, batch_first=True),
            depth("encoder"),
            nn.LayerNorm(width),
            enable_nested_tensor=False,
        )
        self.decoder = nn.TransformerDecoder(
            nn.TransformerDecoderLayer(width, heads, hidden, batch_first=True),
            depth("decoder"),
            nn.LayerNorm(width),
        )
        self.load_state_dict(weights)
        self.eval()

    def encode(self, frames: Tensor) -> Tensor:
        return self.encoder(self.positional_enc_layer(self.enc_inp(frames)))

    def decode(self, known: Tensor, memory: Tensor) -> Tensor:
        length = known.shape[1]
        mask = torch.full((length, length), -torch.inf, dtype=known.dtype, device=known.device).triu(1)
        return self.linear_map(self.decoder(self.dec_inp(known), memory, tgt_mask=mask, tgt_is_causal=True))


class Forecast(nn.Module):
    """The authors' loop reruns the whole model at each step; `encode_once` is the obvious improvement."""

    def __init__(self, model: TblTransformer, steps: int, encode_once: bool) -> None:
        super().__init__()
        self.model, self.steps, self.encode_once = model, steps, encode_once
        self.eval()

    def forward(self, frames: Tensor) -> Tensor:
        known = frames[:, -1:]
        memory = self.model.encode(frames)
        for step in range(self.steps):
            if step > 0 and not self.encode_once:
                memory = self.model.encode(frames)
            known = torch.cat([known, self.model.decode(known, memory)[:, -1:]], dim=1)
        return known[:, 1:]


def load(path: Path) -> TblTransformer:
    with safe_open(path, "pt") as file:
        heads = int(file.metadata()["heads"])
    return TblTransformer(load_file(path), heads)
