"""Put a model's settings into a request, so that none is lost without a word."""

import re
from collections.abc import Callable
from typing import Any

from shijin.errors import InputError
from shijin.models.dialects import DIALECTS, Json
from shijin.models.spec import ModelSpec
from shijin.records import Message

_OURS = ("model", "messages", "n", "stream")


def _merged(base: Json, over: Json) -> Json:
    both = {key for key in over if isinstance(over[key], dict) and isinstance(base.get(key), dict)}
    return base | over | {key: _merged(base[key], over[key]) for key in both}


class Settings:
    def __init__(self, spec: ModelSpec, warn: Callable[[str], None]) -> None:
        self._spec, self._warn = spec, warn
        provider, asked = spec.provider, spec.sampling
        self._rename = dict(provider.rename)
        self._values = provider.defaults | spec.preferred | asked
        # --random-seed also seeds other things, so a service without one is no reason to stop.
        self._optional = (spec.preferred.keys() - asked.keys()) | {"seed"}
        self._fixed = _merged({"model": spec.target, **provider.body}, spec.profile.extra)
        if clash := [key for key in _OURS if key in spec.profile.extra]:
            raise InputError(f"{spec.name}: `extra` cannot set {clash[0]}.")
        if spec.profile.stream:
            if provider.dialect != "openai":
                raise InputError(f"{spec.name}: `stream` is for OpenAI-compatible APIs only.")
            self.stream()
        for name in spec.preferred | asked:
            if name in provider.unsupported:
                self._drop(name, f"{provider.name} does not support it")
            elif name in provider.caveats:
                warn(f"{spec.name}: {name} {provider.caveats[name]}.")
        if "repetition_penalty" in self._values and not provider.name:
            # llama.cpp knows only the second name. A server that takes neither may not say so.
            self._fixed.setdefault("repeat_penalty", self._values["repetition_penalty"])
            warn(
                f"{spec.name}: repetition_penalty is not part of the OpenAI API. vLLM, SGLang and "
                "llama.cpp apply it; other servers may ignore it."
            )

    def _drop(self, name: str, why: str) -> None:
        if name not in self._optional:
            raise InputError(f"{self._spec.name} cannot take {name}: {why}. Leave it out for this model.")
        if self._values.pop(name, None) is not None:
            if name == "repetition_penalty":
                self._fixed.pop("repeat_penalty", None)
            self._warn(f"{self._spec.name} runs without {name}: {why}.")

    def stream(self) -> None:
        self._fixed |= {"stream": True, "stream_options": {"include_usage": True}}

    def request(self, messages: list[Message], repeat: int) -> Json:
        values: dict[str, Any] = {self._rename.get(name, name): value for name, value in self._values.items()}
        if "seed" in values:  # With one seed, every repeat would be the same reply.
            values["seed"] += repeat
        if values.get("temperature") == 0:
            values |= self._spec.provider.greedy
        return _merged(DIALECTS[self._spec.provider.dialect].request(messages, values), self._fixed)

    def check_server(self, body: Json) -> None:
        if body.get("system_fingerprint") == "fp_ollama" and "repetition_penalty" in self._values:
            self._drop(
                "repetition_penalty", f"Ollama's /v1 ignores it, though ollama:{self._spec.target} applies it"
            )

    def adapt(self, sent: Json, complaint: str) -> None:
        """Meet a server's complaint about a setting, or stop if the user asked for that setting."""
        named = [
            key
            for key in sent
            if key not in (*_OURS, "system") and re.search(rf"\b{re.escape(key)}\b", complaint)
        ]
        if "max_tokens" in sent and "max_completion_tokens" in complaint:
            self._rename["max_tokens"] = "max_completion_tokens"
        elif "stream" not in sent and re.search("only supports? stream|non-streaming calls", complaint):
            self.stream()
        elif "repeat_penalty" in named and "repetition_penalty" in sent:
            self._fixed.pop("repeat_penalty", None)
        elif named:
            ours = {theirs: name for name, theirs in self._rename.items()}
            self._drop(ours.get(named[0], named[0]), f"the server said {complaint}")
