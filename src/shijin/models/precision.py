"""Do a model's large matrix products in fewer bits. Everything between them stays in fp32."""

from typing import Any

from shijin.errors import InputError
from shijin.models.pretrained import best_device, has_bf16, torch

_MIDDLE = 128
# Adding this to a small float rounds it, and leaves it plus _MIDDLE in the lowest byte.
_ROUNDER = 1.5 * 2**23 + _MIDDLE


def has_int8() -> bool:
    return bool(torch.cpu._is_avx2_supported() and torch.backends.mkldnn.is_available())


def fastest(is_int8_sound: bool) -> str:
    device = best_device()
    if device == "cpu" and is_int8_sound and has_int8():
        return "int8"
    return "bf16" if has_bf16(device) else "fp32"


def _scales(rows: Any, top: int) -> Any:
    return torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True)).clamp_(min=1e-12) / top


class _Int8(torch.nn.Module):  # type: ignore[misc]
    """Each token has its own scale. With one for a batch, texts would change each other's scores."""

    def __init__(self, linear: Any) -> None:
        super().__init__()
        # Without VNNI, the processor adds pairs of products in 16 bits, which 8-bit weights would overflow.
        scales = _scales(linear.weight, 127 if torch.cpu._is_vnni_supported() else 63)
        packed = torch.ops.onednn.qlinear_prepack((linear.weight / scales).round().to(torch.int8), None)
        self._weights = packed, scales[:, 0], torch.zeros(len(scales), dtype=torch.long)
        self._rounder = torch.full((linear.in_features,), _ROUNDER)
        self._bias = torch.zeros(len(scales)) if linear.bias is None else linear.bias.clone()

    def forward(self, inputs: Any) -> Any:
        scales = _scales(inputs, 127)
        # Only unsigned inputs have a fast kernel.
        levels = torch.addcmul(self._rounder, inputs, scales.reciprocal()).view(torch.int32).to(torch.uint8)
        outputs = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, _MIDDLE, *self._weights, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self._bias, outputs, scales, out=outputs)


class _Bf16(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, linear: Any) -> None:
        super().__init__()
        self.linear = linear.bfloat16()

    def forward(self, inputs: Any) -> Any:
        return self.linear(inputs.bfloat16()).to(inputs.dtype)


def in_precision(model: Any, precision: str) -> Any:
    """The model on its device, fit only for scoring. Its head stays as it is, so that scores do not tie."""
    if precision == "int8" and not has_int8():
        raise InputError("--precision int8 needs an x86 processor with AVX2. Use bf16 or fp32.")
    model.eval().requires_grad_(False)
    if narrower := {"int8": _Int8, "bf16": _Bf16}.get(precision):
        base = model.base_model
        for name in [name for name, one in base.named_modules() if type(one) is torch.nn.Linear]:
            if not name.startswith("pooler"):
                base.set_submodule(name, narrower(base.get_submodule(name)))
    return model.to("cpu" if precision == "int8" else best_device())
