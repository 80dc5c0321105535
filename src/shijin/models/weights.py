"""A Hugging Face chat model in this process. Everything here blocks, and runs on one worker thread."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from shijin.errors import InputError
from shijin.models.pretrained import best_device, load_pretrained, loading, torch, transformers
from shijin.records import Message, Reply
from shijin.text.reasoning import read_reply

_FIXED = {"use_cache": True, "cache_implementation": None, "return_dict_in_generate": True, "num_beams": 1}


def _generation_settings(settings: dict[str, Any]) -> dict[str, Any]:
    chosen = {name: value for name, value in settings.items() if name not in ("max_tokens", "seed")}
    if chosen.get("temperature") == 0:
        return chosen | {"do_sample": False, "temperature": None, "top_p": None, "top_k": None}
    return chosen | {"do_sample": True} if {"temperature", "top_p"} & chosen.keys() else chosen


class Weights:
    def __init__(self, repository: str) -> None:
        self.device = best_device()
        dtype = torch.float32 if self.device == "cpu" else "auto"
        with loading(f"hf:{repository}"):
            self._tokenizer, model = load_pretrained(
                transformers.AutoModelForCausalLM, repository, dtype=dtype
            )
            self._model = model.to(self.device)
        if not self._tokenizer.chat_template:
            raise InputError(f"hf:{repository} has no chat template. Choose a chat or instruct model.")
        stops = self._model.generation_config.eos_token_id or self._tokenizer.eos_token_id
        self._stops = stops if isinstance(stops, list) else [stops]
        self.context: int = (
            getattr(self._model.config.get_text_config(), "max_position_embeddings", 0) or 1 << 20
        )
        # The hub's cache keeps each revision in a folder named after its commit.
        folder = Path(transformers.utils.cached_file(repository, "config.json", local_files_only=True)).parent
        self._served_by = folder.name if Path(repository).is_dir() else f"{repository}@{folder.name}"

    def encode(self, messages: list[Message], template: dict[str, Any]) -> list[int]:
        text = self._tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=True, **template
        )
        return list(self._tokenizer.encode(text, add_special_tokens=False))

    def _reply(self, prompt: Sequence[int], tokens: list[int]) -> Reply:
        cut = tokens[-1] not in self._stops
        # Some tokenizers count the reasoning tags as special, so only the stop token is taken off.
        text = self._tokenizer.decode(tokens if cut else tokens[:-1], skip_special_tokens=False)
        opened = self._tokenizer.decode(prompt[-8:]).rstrip().endswith("<think>")
        reply = read_reply("<think>" * opened + text, cut=cut)
        return replace(reply, served_by=self._served_by, input_tokens=len(prompt), output_tokens=len(tokens))

    def generate(
        self,
        prompts: Sequence[list[int]],
        settings: dict[str, Any],
        deliver: Callable[[int, Reply], None],
        cancelled: threading.Event,
    ) -> None:
        """Deliver each reply when it ends, not when the whole batch does."""
        width = max(map(len, prompts))
        limits = [min(settings["max_tokens"], self.context - len(prompt)) for prompt in prompts]
        rows, done = list(range(len(prompts))), set[int]()

        def watch(ids: Any, scores: Any, **_: Any) -> Any:
            for place, (row, token) in enumerate(zip(rows, ids[:, -1].tolist(), strict=True)):
                if row not in done and (token in self._stops or ids.shape[1] - width >= limits[row]):
                    done.add(row)
                    deliver(row, self._reply(prompts[row], ids[place, width:].tolist()))
            pause = cancelled.is_set() or sum(row in done for row in rows) >= len(rows) / 8
            return torch.full((len(rows),), pause, device=ids.device)

        if "seed" in settings:
            torch.manual_seed(settings["seed"])
        # Padding with a token that the prompt already has keeps it out of the repetition penalty.
        ids = torch.tensor(
            [[prompt[0]] * (width - len(prompt)) + prompt for prompt in prompts], device=self.device
        )
        padding = torch.tensor([[width - len(prompt)] for prompt in prompts], device=self.device)
        cache = None
        with torch.inference_mode():
            # `generate` computes finished rows until the longest ends, so it is paused to take them out.
            while not cancelled.is_set():
                output = self._model.generate(
                    input_ids=ids,
                    attention_mask=(torch.arange(ids.shape[1], device=self.device) >= padding).long(),
                    cache=cache,
                    max_new_tokens=width + max(limits) - ids.shape[1],
                    eos_token_id=self._stops,
                    pad_token_id=self._stops[0],
                    stopping_criteria=transformers.StoppingCriteriaList([watch]),
                    **_generation_settings(settings) | _FIXED,
                )
                places = [place for place, row in enumerate(rows) if row not in done]
                if not places or output.sequences.shape[1] == ids.shape[1]:
                    return
                rows = [rows[place] for place in places]
                kept = torch.tensor(places, device=self.device)
                ids, padding, cache = output.sequences[kept], padding[kept], output.cache
                cache.reorder_cache(kept)
