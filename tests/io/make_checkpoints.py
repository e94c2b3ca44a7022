"""Saves one small model in the ways that PyTorch users do, in the current folder, for the exporter's test.

As in make_fixtures.py, element i of 'weight', 'tied', 'turned' and 'half' is (i - 7) / 4.
"""

import argparse

import torch

weight = ((torch.arange(24) - 7) / 4).reshape(4, 6)
state = {
    "weight": weight,
    "tied": weight,
    "turned": weight.t().contiguous().t(),
    "half": weight.bfloat16(),
    "attention.in_proj_weight": torch.zeros(18, 6),
}
torch.save(state, "bare.pt")
torch.save(state, "legacy.pt", _use_new_zipfile_serialization=False)
torch.save({"epoch": 3, "loss": torch.tensor(0.1), "model_state_dict": state}, "nested.pt")
torch.save({"model": {"state_dict": {f"_orig_mod.{k}": v for k, v in state.items()}}}, "compiled.pt")
torch.save({"loss": torch.tensor(0.1), "ema": state}, "unusual.pt")
torch.save({"args": argparse.Namespace(rate=0.1), "state_dict": state}, "objects.pt")
torch.save([1, 2], "list.pt")

layer = torch.nn.Linear(6, 4)
layer.weight.data = weight
torch.save(layer, "module.pt")


def encoder(**options):
    layer = torch.nn.TransformerEncoderLayer(6, 3, 4, **options)
    return torch.nn.ModuleDict({"encoder": torch.nn.TransformerEncoder(layer, 2, torch.nn.LayerNorm(6))})


built = encoder(activation=torch.nn.GELU("tanh"), norm_first=True, layer_norm_eps=1e-6)
torch.save({"model": built}, "encoder.pt")
torch.save(built.state_dict(), "encoder_state.pt")
torch.save(encoder(activation=torch.nn.SiLU()), "silu.pt")

# This is torch.jit.script and torch.jit.save, which new versions of PyTorch no longer offer by those names.
compiler = torch.jit._recursive
model = torch.nn.Sequential(layer, torch.nn.Conv1d(1, 1, 1))
compiler.create_script_module(model, compiler.infer_methods_to_compile)._c.save("script.pt")
