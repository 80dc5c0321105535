"""Weights and the optimizer's state in one safetensors file, which holds no pickle."""

from pathlib import Path
from typing import Any

from shijin.errors import InputError
from shijin.files import replacing
from shijin.models.pretrained import torch, writing_tensors

_MOMENTS = ("exp_avg", "exp_avg_sq", "step")


def save_checkpoint(path: Path, step: int, weights: dict[str, Any], optimizer: Any) -> None:
    from safetensors.torch import save_file

    tensors = {"step": torch.tensor(step)} | {f"weight/{name}": one for name, one in weights.items()}
    for name, weight in weights.items():
        tensors |= {f"{moment}/{name}": one for moment, one in optimizer.state.get(weight, {}).items()}
    with replacing(path) as draft, writing_tensors(path):
        save_file({name: one.detach().contiguous() for name, one in tensors.items()}, draft)


def restore_checkpoint(path: Path, weights: dict[str, Any], optimizer: Any) -> int:
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    if not path.is_file():
        return 0
    try:
        tensors = load_file(path)
        for name, weight in weights.items():
            weight.data.copy_(tensors[f"weight/{name}"])
            if f"step/{name}" in tensors:
                optimizer.state[weight] = {
                    m: tensors[f"{m}/{name}"].to(weight.device, copy=True) for m in _MOMENTS
                }
        return int(tensors["step"])
    except SafetensorError, KeyError, RuntimeError:
        raise InputError(
            f"{path}: the checkpoint is damaged, or is of another model. Delete it to start again."
        ) from None
