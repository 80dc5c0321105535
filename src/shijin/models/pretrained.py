"""Load Hugging Face models safely. Take torch and transformers from here, for a plain error if absent."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from shijin.errors import InputError, missing_extra
from shijin.files import write_failure

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# Or transformers would ask a web service to convert a pickled model, and load the unreviewed result.
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
# A waiting thread would spin for long, on the very core that its partner needs when the machine is busy.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")

try:
    import torch
    import transformers
    from huggingface_hub import constants as hub
except ImportError:
    raise missing_extra("Local models need torch and transformers", "local") from None

# Behind a mirror this is set to years, for "wait as long as it takes". Past 24 days, connecting overflows.
hub.HF_HUB_ETAG_TIMEOUT = min(hub.HF_HUB_ETAG_TIMEOUT, 24 * 3600)

__all__ = [
    "best_device",
    "has_bf16",
    "load_pretrained",
    "loading",
    "save_pretrained",
    "torch",
    "transformers",
    "writing_tensors",
]


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"


def has_bf16(device: str) -> bool:
    """In hardware. Emulated, it is slower than fp32."""
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


@contextmanager
def loading(name: str) -> Iterator[None]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{name} cannot be loaded: {' '.join(str(error).split())[:300]}") from None


def load_pretrained(kind: Any, repository: str, **settings: Any) -> tuple[Any, Any]:
    """The tokenizer, and what the auto class `kind` gives."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository, trust_remote_code=False)
    # A folder that lacks its vocabulary still gives a tokenizer, which reads every word as unknown.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ValueError("its tokenizer has no vocabulary")
    # Safetensors only: the older format is a pickle, which can run code.
    return tokenizer, kind.from_pretrained(
        repository, use_safetensors=True, trust_remote_code=False, **settings
    )


@contextmanager
def writing_tensors(path: Path) -> Iterator[None]:
    """A full disk reaches Python from safetensors as an error of its own."""
    from safetensors import SafetensorError

    try:
        yield
    except SafetensorError as error:
        number = re.search(r"os error (\d+)", str(error))
        raise write_failure(path, OSError(number and int(number[1]), str(error))) from None


def save_pretrained(tokenizer: Any, model: Any, folder: Path) -> None:
    with writing_tensors(folder):
        model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    # safetensors makes files that only their owner can read, whatever the umask.
    for path in folder.glob("*.safetensors"):
        path.chmod((folder / "config.json").stat().st_mode)
