#!/usr/bin/env python3
"""Turns a PyTorch checkpoint (.pt, .pth, .ckpt) into a safetensors file that Yoke reads.

Run it with the Python that trained the model: it needs torch, safetensors and NumPy.
"""

from __future__ import annotations

import argparse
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

EXAMPLE = "example:\n  yoke-export checkpoint.pth -o model.safetensors --heads 16"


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
    parser.add_argument("--heads", type=int, metavar="H", help="attention heads, which weights do not record")
    parser.add_argument("--key", help="the entry that holds the weights, such as 'ema' or 'state/model'")
    parser.add_argument(
        "--trust",
        action="store_true",
        help="let the checkpoint run code as it loads; only for files you trust",
    )
    arguments = parser.parse_args()
    if arguments.heads is not None and arguments.heads < 1:
        parser.error(f"--heads is {arguments.heads}; it must be 1 or more")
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


def find_weights(path: Path, checkpoint: Any, key: str | None) -> dict[str, Tensor]:
    entries = entries_of(checkpoint)
    for part in key.split("/") if key else ():
        if part not in entries:
            raise ExportError(f"{path}: it has no entry '{part}'; there are: {list_keys(entries)}")
        entries = entries_of(entries[part])
    while usual := [name for name in USUAL_KEYS if entries_of(entries.get(name))]:
        if len(usual) > 1:
            raise ExportError(f"{path}: the weights may be in {' or '.join(usual)}; choose one with --key")
        entries = entries_of(entries[usual[0]])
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


def export(arguments: argparse.Namespace) -> None:
    try:
        from safetensors.torch import save_file
    except ImportError as error:
        raise ExportError(
            f"{sys.executable} has no {error.name}; run: pip install torch safetensors numpy", SYSTEM_FAILURE
        ) from error

    source, output = arguments.checkpoint, arguments.output
    if os.path.realpath(source) == os.path.realpath(output):
        raise ExportError(f"{output}: the output would replace the checkpoint")
    with replacing(output) as temporary:
        checkpoint = load_checkpoint(source, arguments.trust)
        tensors = plain_tensors(source, find_weights(source, checkpoint, arguments.key))
        metadata = {"format": "pt"}
        if arguments.heads:
            check_heads(source, tensors, arguments.heads)
            metadata["heads"] = str(arguments.heads)
        try:
            save_file(tensors, temporary, metadata)
        except (KeyError, ValueError) as error:
            raise ExportError(f"{source}: safetensors cannot hold one of its tensors: {error}") from error
    values = sum(tensor.numel() for tensor in tensors.values())
    heads = f"{arguments.heads} heads" if arguments.heads else "no head count, so give yoke infer --heads"
    print(f"{output}: {len(tensors)} tensors, {values:,} values, {heads}")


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
