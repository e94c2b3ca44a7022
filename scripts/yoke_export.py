#!/usr/bin/env python3
"""Turns a PyTorch checkpoint (.pt, .pth, .ckpt) into a safetensors file that Yoke reads.

Run it with the Python that trained the model: it needs torch, safetensors and NumPy.
A training script can instead import it, and call export_module(model, path).
"""

from __future__ import annotations

import argparse
import math
import os
import pickle
import re
import signal
import sys
import tempfile
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import Tensor

BAD_INPUT, SYSTEM_FAILURE = 2, 3

# Where training scripts keep the weights, beside the optimiser's state and the epoch.
USUAL_KEYS = ("state_dict", "model_state_dict", "model_state", "model", "module", "net", "network", "weights")

EXAMPLE = """examples:
  yoke-export checkpoint.pth -o model.safetensors --heads 16 --defaults
  yoke-export checkpoint.pth -o model.safetensors --heads 4 --norm pre --activation gelu --epsilon 1e-6"""

ACTIVATIONS = ("relu", "gelu", "gelu-tanh")
# What a transformer's tensors cannot tell, by the names of the options.
TRAITS = ("heads", "norm", "activation", "decoder_activation", "epsilon", "last_epsilon", "mask")
PYTORCH_DEFAULTS = {"norm": "post", "activation": "relu", "epsilon": 1e-5}


class ExportError(Exception):
    def __init__(self, message: str, status: int = BAD_INPUT) -> None:
        super().__init__(message)
        self.status = status


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="yoke-export",
        description=__doc__,
        epilog=EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("checkpoint", type=Path, help="a file from torch.save or torch.jit.save")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL.safetensors")
    parser.add_argument("--key", help="the entry that holds the weights, such as 'ema' or 'state/model'")
    parser.add_argument(
        "--trust",
        action="store_true",
        help="let the checkpoint run code as it loads; only for files you trust",
    )
    traits = parser.add_argument_group("what weights do not record; a whole module tells all but the mask")
    traits.add_argument("--heads", type=int, metavar="H", help="attention heads")
    traits.add_argument("--norm", choices=("post", "pre"), help="pre: norm_first=True")
    traits.add_argument("--activation", choices=ACTIVATIONS)
    traits.add_argument("--decoder-activation", choices=ACTIVATIONS, help="if the decoder's differs")
    traits.add_argument("--epsilon", type=float, metavar="E", help="layer_norm_eps")
    traits.add_argument("--last-epsilon", type=float, metavar="E", help="if the stacks' last norms' differs")
    traits.add_argument("--mask", choices=("none", "causal"), help="the encoder's; needed without a decoder")
    traits.add_argument(
        "--defaults",
        action="store_true",
        help="the layers have PyTorch's defaults for the rest: post, relu, 1e-5",
    )
    arguments = parser.parse_args()
    if arguments.heads is not None and arguments.heads < 1:
        parser.error(f"--heads is {arguments.heads}; it must be 1 or more")
    for epsilon in (arguments.epsilon, arguments.last_epsilon):
        if epsilon is not None and not 0 <= epsilon < math.inf:
            parser.error(f"an epsilon is {epsilon}; it must be finite, and 0 or more")
    return arguments


class Inert:
    """Stands in for any class or function that a TorchScript archive names."""

    def __init__(self, *_: Any) -> None:
        pass

    def state_dict(self) -> dict[str, Any]:
        state = {}
        for name, value in vars(self).items():
            if isinstance(value, Inert):
                state.update({f"{name}.{key}": inner for key, inner in value.state_dict().items()})
            else:
                state[name] = value
        return state


class ScriptReader(pickle.Unpickler):
    """Reads a TorchScript archive's tensors and runs none of its code. New PyTorch has no torch.jit.load."""

    TYPES = {"Byte": "uint8", "Char": "int8"}  # the rest have their dtype's name

    def __init__(self, archive: zipfile.ZipFile, folder: str) -> None:
        super().__init__(archive.open(f"{folder}/data.pkl"))
        self.archive, self.folder = archive, folder

    def find_class(self, module: str, name: str) -> Any:
        import torch

        if name == "_rebuild_tensor_v2":
            return lambda flat, offset, shape, strides, *_: flat.as_strided(shape, strides, offset)
        if module == "torch" and name.endswith("Storage"):
            kind = name.removesuffix("Storage")
            dtype = getattr(torch, self.TYPES.get(kind, kind.lower()))
            if not isinstance(dtype, torch.dtype):
                raise pickle.UnpicklingError(f"{name} is not a type of storage")
            return dtype
        return type(name, (Inert,), {})

    def persistent_load(self, storage: Any) -> Tensor:
        import torch

        _, dtype, key, *_ = storage
        data = bytearray(self.archive.read(f"{self.folder}/data/{key}"))
        return torch.frombuffer(data, dtype=dtype) if data else torch.empty(0, dtype=dtype)


def load_torchscript(path: Path) -> Any:
    """None if the file is not a TorchScript archive."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                if name.endswith("/constants.pkl"):
                    return ScriptReader(archive, name.removesuffix("/constants.pkl")).load()
    return None


def explain_load_failure(error: Exception, trust: bool) -> str:
    if trust and isinstance(error, (ModuleNotFoundError, AttributeError)):
        return f"it needs the code that defined the model ({error}); save model.state_dict() there instead"
    named = re.search(r"GLOBAL (\S+)", str(error))
    if isinstance(error, pickle.UnpicklingError) and named:
        return (
            f"it holds Python objects ({named[1]}), and loading those can run any code; "
            "add --trust if you trust the file, or save model.state_dict() alone"
        )
    if "not in the zipfile format" in str(error):
        return (
            "it is not a PyTorch checkpoint, or is in the format from before PyTorch 1.6, whose loading can "
            "run any code; add --trust if you trust the file"
        )
    return "it is truncated, damaged or not a PyTorch checkpoint"


def load_checkpoint(path: Path, trust: bool) -> Any:
    import torch

    try:
        path.open("rb").close()
    except OSError as error:
        raise ExportError(f"{path}: cannot read it: {error.strerror}") from error
    try:
        return load_torchscript(path) or torch.load(path, map_location="cpu", weights_only=not trust)
    except MemoryError as error:
        raise ExportError(f"{path}: out of memory", SYSTEM_FAILURE) from error
    except Exception as error:  # unpickling a damaged file can raise anything
        raise ExportError(f"{path}: {explain_load_failure(error, trust)}") from error


def tensors_of(entries: Mapping[Any, Any]) -> dict[str, Tensor]:
    import torch

    return {
        name: value for name, value in entries.items() if isinstance(name, str) and torch.is_tensor(value)
    }


def entries_of(value: Any) -> Mapping[Any, Any]:
    """A module's state, a dictionary as it is, and nothing for any other value."""
    entries = value.state_dict() if hasattr(value, "state_dict") else value
    return entries if isinstance(entries, Mapping) else {}


def list_keys(entries: Mapping[Any, Any]) -> str:
    return ", ".join(map(str, list(entries)[:12])) + (", ..." if len(entries) > 12 else "") or "none"


def find_model(path: Path, checkpoint: Any, key: str | None) -> Any:
    """The module, or the dictionary of its weights."""
    model = checkpoint
    for part in key.split("/") if key else ():
        entries = entries_of(model)
        if part not in entries:
            raise ExportError(f"{path}: it has no entry '{part}'; there are: {list_keys(entries)}")
        model = entries[part]
    while usual := [name for name in USUAL_KEYS if entries_of(entries_of(model).get(name))]:
        if len(usual) > 1:
            raise ExportError(f"{path}: the weights may be in {' or '.join(usual)}; choose one with --key")
        model = entries_of(model)[usual[0]]
    return model


def find_weights(path: Path, model: Any) -> dict[str, Tensor]:
    entries = entries_of(model)
    # A loss beside a dictionary of weights is a tensor too, and must not pass for the model.
    nested = [name for name, value in entries.items() if tensors_of(entries_of(value))]
    if nested:
        raise ExportError(f"{path}: the weights may be in {' or '.join(map(str, nested))}; say so with --key")
    if not tensors_of(entries):
        raise ExportError(f"{path}: it holds no named tensors; its entries are: {list_keys(entries)}")
    return tensors_of(entries)


def plain_tensors(path: Path, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Gives each tensor contiguous memory of its own, as the format has no views, and keeps its type."""
    import torch

    tensors, seen = {}, set()
    for name, tensor in weights.items():
        if tensor.is_meta or tensor.is_quantized:
            raise ExportError(
                f"{path}: tensor '{name}' is quantised or has no values; export the float model"
            )
        dense = tensor.detach().to_dense().contiguous()
        address = dense.untyped_storage().data_ptr()
        # torch.compile wraps a model, and its state then has this in every name.
        plain_name = name.replace("_orig_mod.", "")
        tensors[plain_name] = dense.clone(memory_format=torch.contiguous_format) if address in seen else dense
        seen.add(address)
    return tensors


def check_heads(path: Path, tensors: Mapping[str, Tensor], heads: int) -> None:
    for name, tensor in tensors.items():
        if name.endswith("in_proj_weight") and tensor.dim() == 2 and tensor.shape[1] % heads:
            raise ExportError(
                f"{path}: {heads} heads do not divide the width, {tensor.shape[1]}, of '{name}'"
            )


def name_activation(path: Path, function: Any) -> str:
    """By its values, as it may be a function, a module or a lambda."""
    import torch
    from torch.nn.functional import gelu

    x = torch.linspace(-20, 20, 161)
    for name, values in {"relu": x.relu(), "gelu": gelu(x), "gelu-tanh": gelu(x, approximate="tanh")}.items():
        if torch.allclose(function(x.clone()), values, rtol=0, atol=1e-5):
            return name
    raise ExportError(f"{path}: the activation {function} is none of {', '.join(ACTIVATIONS)}; use ONNX")


def traits_of_modules(path: Path, model: Any) -> Iterator[tuple[str, Any]]:
    from torch import nn

    def check_norm(norm: Any) -> float:
        if not isinstance(norm, nn.LayerNorm) or not norm.elementwise_affine:
            raise ExportError(f"{path}: the norm {norm} is not a LayerNorm with weights; use ONNX")
        return float(norm.eps)

    modules = model.modules() if isinstance(model, nn.Module) else ()
    stacks = [part for part in modules if isinstance(part, (nn.TransformerEncoder, nn.TransformerDecoder))]
    stock_forwards = (nn.TransformerEncoderLayer.forward, nn.TransformerDecoderLayer.forward)
    # A layer with a forward of its own need not heed its attributes.
    if any(type(layer).forward not in stock_forwards for stack in stacks for layer in stack.layers):
        return
    for stack in stacks:
        if stack.norm is not None:
            yield "last_epsilon", check_norm(stack.norm)
        activation = "activation" if isinstance(stack, nn.TransformerEncoder) else "decoder_activation"
        for layer in stack.layers:
            yield "norm", "pre" if layer.norm_first else "post"
            yield activation, name_activation(path, layer.activation)
            for name, part in layer.named_children():
                if isinstance(part, nn.MultiheadAttention):
                    yield "heads", part.num_heads
                elif name.startswith("norm"):
                    yield "epsilon", check_norm(part)


def gather_traits(path: Path, model: Any, given: Mapping[str, Any], defaults: bool) -> dict[str, Any]:
    traits = {name: value for name, value in given.items() if value is not None}
    for name, value in traits_of_modules(path, model):
        if traits.setdefault(name, value) != value:
            other = "the option" if given.get(name) is not None else "another layer"
            raise ExportError(f"{path}: a layer's {name} is {value}, but {other} has {traits[name]}")
    return {**PYTORCH_DEFAULTS, **traits} if defaults else traits


def describe(path: Path, tensors: Mapping[str, Tensor], traits: Mapping[str, Any]) -> dict[str, str]:
    """The metadata, as src/infer/transformer/metadata.c reads it."""
    metadata = {"format": "pt"}
    if "heads" in traits:
        check_heads(path, tensors, traits["heads"])
        metadata["heads"] = str(traits["heads"])
    if not any("encoder.layers." in name for name in tensors):
        return metadata
    if missing := [f"--{name}" for name in PYTORCH_DEFAULTS if name not in traits]:
        raise ExportError(
            f"{path}: weights do not record how the layers were built; give {', '.join(missing)}, "
            "or --defaults if they have PyTorch's defaults"
        )
    if "mask" not in traits and not any("decoder.layers." in name for name in tensors):
        raise ExportError(
            f"{path}: the model has no decoder, and only its code knows whether a frame attends to later "
            "ones; give --mask none or --mask causal (from Python, causal=False or True)"
        )
    return metadata | {
        "yoke_transformer": "1",
        "norm_first": str(traits["norm"] == "pre").lower(),
        "causal": str(traits.get("mask") == "causal").lower(),
        "activation": traits["activation"],
        "decoder_activation": traits.get("decoder_activation", traits["activation"]),
        "layer_norm_eps": str(traits["epsilon"]),
        "last_norm_eps": str(traits.get("last_epsilon", traits["epsilon"])),
    }


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary name, and moves that file to `path` only if the block succeeds."""
    from safetensors import SafetensorError

    try:
        target = Path(os.path.realpath(path))
        old_mode = target.stat().st_mode & 0o777 if target.exists() else None
        if old_mode is not None and not (target.is_file() and old_mode & 0o222):
            raise ExportError(f"{path}: cannot write it: it is read-only or not a file", SYSTEM_FAILURE)
        with tempfile.TemporaryDirectory(prefix=".yoke-", dir=target.parent) as folder:
            temporary = Path(folder, "model")
            temporary.touch()
            new_mode = temporary.stat().st_mode & 0o777
            yield temporary
            temporary.chmod(new_mode if old_mode is None else old_mode)
            with temporary.open("r+b") as file:
                os.fsync(file.fileno())
            temporary.replace(target)
    except (OSError, SafetensorError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ExportError(f"{path}: cannot write it: {cause}", SYSTEM_FAILURE) from error


def save(source: Path, model: Any, traits: Mapping[str, Any], target: Path) -> str:
    """Returns a summary."""
    from safetensors.torch import save_file

    tensors = plain_tensors(source, find_weights(source, model))
    metadata = describe(source, tensors, traits)
    try:
        save_file(tensors, target, metadata)
    except (KeyError, ValueError) as error:
        raise ExportError(f"{source}: safetensors cannot hold one of its tensors: {error}") from error
    values = sum(tensor.numel() for tensor in tensors.values())
    facts = [f"{name.replace('_', ' ')} {traits[name]}" for name in TRAITS if name in traits]
    if "heads" not in traits:
        facts.append("no head count, so give yoke infer --heads")
    return f"{len(tensors)} tensors, {values:,} values, {', '.join(facts)}"


def export_module(model: Any, path: str | os.PathLike[str], *, causal: bool | None = None) -> None:
    """Writes a live nn.Module. Without a decoder, `causal` must say whether the encoder is masked."""
    mask = None if causal is None else "causal" if causal else "none"
    with replacing(Path(path)) as temporary:
        save(Path(path), model, gather_traits(Path(path), model, {"mask": mask}, defaults=False), temporary)


def export(arguments: argparse.Namespace) -> None:
    try:
        import safetensors.torch  # noqa: F401
    except ImportError as error:
        raise ExportError(
            f"{sys.executable} has no {error.name}; run: pip install torch safetensors numpy", SYSTEM_FAILURE
        ) from error

    source, output = arguments.checkpoint, arguments.output
    if os.path.realpath(source) == os.path.realpath(output):
        raise ExportError(f"{output}: the output would replace the checkpoint")
    with replacing(output) as temporary:
        model = find_model(source, load_checkpoint(source, arguments.trust), arguments.key)
        given = {name: getattr(arguments, name) for name in TRAITS}
        summary = save(source, model, gather_traits(source, model, given, arguments.defaults), temporary)
    print(f"{output}: {summary}")


def main() -> int:
    arguments = parse_arguments()
    warnings.simplefilter("ignore")  # PyTorch's advice on its own API would bury the message
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that clean-up runs
    try:
        export(arguments)
    except ExportError as error:
        print(f"yoke-export: {error}", file=sys.stderr)
        return error.status
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


if __name__ == "__main__":
    sys.exit(main())
