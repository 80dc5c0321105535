"""From what the user typed to a model's name, address and settings."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from shijin.errors import InputError
from shijin.models.providers import Provider, checked_url, preset_url, provider_at, providers
from shijin.records import Source

ModelArgument = str | Callable[..., Any]
Profiles = Mapping[str, Mapping[str, Any]]

SAMPLING = ("temperature", "top_p", "max_tokens", "repetition_penalty", "seed")
_NEXT_URL = re.compile(r",\s*(?=https?://)", re.I)
_AT_URL = re.compile(r"(.+?)@(https?://.*)", re.S | re.I)


class Profile(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One model's table in the config file, laid over the options that all models share."""

    spec: str | None = None
    provider: str | None = None
    api_key_env: str | None = None
    stream: bool = False
    batch_size: Annotated[int, Meta(ge=1)] | None = None
    # The rest can change a reply.
    system: str | None = None
    suffix: str | None = None
    temperature: Annotated[float, Meta(ge=0, le=100)] | None = None
    top_p: Annotated[float, Meta(gt=0, le=1)] | None = None
    max_tokens: Annotated[int, Meta(ge=1)] | None = None
    repetition_penalty: Annotated[float, Meta(gt=0, le=100)] | None = None
    seed: Annotated[int, Meta(ge=0, lt=2**31)] | None = None
    starts_in_reasoning: bool = False
    extra: dict[str, Any] = {}


class ModelSpec(Struct, frozen=True):
    name: str
    kind: Literal["endpoint", "hf", "python"]
    spec: str
    target: str
    """What the service, the hub or Python calls the model."""
    profile: Profile
    url: str = ""
    provider: Provider = Provider()
    key_env: tuple[str, ...] = ()
    secret_env: tuple[str, ...] = ()
    """For a service whose key has a second half."""
    function: Callable[..., Any] | None = None
    table: str = ""
    """The config file's table that its settings came from."""
    preferred: dict[str, Any] = {}
    """Settings that a preset chose, not the user. A service may turn them down."""
    replicas: tuple[str, ...] = ()
    """More servers of the same model. They can come and go between commands."""

    def preferring(self, **settings: Any) -> ModelSpec:
        """A function decodes as it likes, and is spared a warning about that."""
        return self if self.kind == "python" else msgspec.structs.replace(self, preferred=settings)

    @property
    def sampling(self) -> dict[str, Any]:
        """The settings that must be applied, or else be refused aloud."""
        return {name: value for name in SAMPLING if (value := getattr(self.profile, name)) is not None}

    @property
    def source(self) -> Source:
        replying = {
            name: getattr(self.profile, name)
            for name in ("provider", "system", "suffix", "starts_in_reasoning", "extra")
        }
        settings = self.preferred | self.sampling | {name: value for name, value in replying.items() if value}
        return Source(self.spec, self.url, msgspec.to_builtins(settings))


def _provider(name: str) -> Provider:
    if name not in providers():
        raise InputError(
            f"{name!r} is not a provider. A model is NAME@URL, hf:REPO, python:module.function, "
            f"or PROVIDER:NAME with one of {', '.join(providers())}."
        )
    return providers()[name]


def _parse(text: str, profile: Profile) -> ModelSpec:
    named_key = (profile.api_key_env,) if profile.api_key_env else ()
    if at_url := _AT_URL.fullmatch(text):
        name, (url, *replicas) = at_url[1], dict.fromkeys(map(checked_url, _NEXT_URL.split(at_url[2])))
        provider = _provider(profile.provider) if profile.provider else provider_at(url)
        return ModelSpec(
            name, "endpoint", name, name, profile, url, provider, named_key, replicas=tuple(replicas)
        )
    kind, _, target = text.partition(":")
    if target.startswith("//") or "@" in kind:
        raise InputError("Name a model at a URL as NAME@URL, such as qwen3@http://127.0.0.1:8000/v1.")
    if kind in ("hf", "python") and target:
        return ModelSpec(text, "hf" if kind == "hf" else "python", text, target, profile)
    provider = _provider(kind if target else text)
    if not target:
        raise InputError(f"{text}: name the model too, as {kind}:NAME.")
    return ModelSpec(
        text, "endpoint", text, target, profile, preset_url(provider), provider, named_key or provider.key_env
    )


def is_at_url(text: str) -> bool:
    return _AT_URL.fullmatch(text) is not None


def checked_profile[AnyProfile: Profile](
    name: str, table: Mapping[str, Any], kind: type[AnyProfile]
) -> AnyProfile:
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"The settings of {name}: {error}.") from None


def spelled(argument: ModelArgument) -> tuple[str, Callable[..., Any] | None]:
    """The argument as text, and the function, if it is one."""
    if isinstance(argument, str):
        return argument.strip(), None
    own_name = getattr(argument, "__qualname__", type(argument).__qualname__)
    return f"python:{getattr(argument, '__module__', '')}.{own_name}", argument


def without_url(text: str) -> str:
    return at_url[1] if (at_url := _AT_URL.fullmatch(text)) else text


def table_for(text: str, name: str, profiles: Profiles) -> str:
    """`profiles` are the config file's tables, by a model's name, or by an alias if they have a `spec`."""
    table = next((key for key in (name, text, without_url(text)) if key in profiles), "")
    if profiles.get(table, {}).get("spec") and table != text:
        raise InputError(f"{table} has a `spec` in the config file: give only that name as the model.")
    return table


def resolve(
    argument: ModelArgument, shared: Mapping[str, Any], profiles: Profiles, name: str = ""
) -> ModelSpec:
    text, function = spelled(argument)
    table = table_for(text, name, profiles)
    profile = checked_profile(name or without_url(text), {**shared, **profiles.get(table, {})}, Profile)
    spec = _parse(profile.spec or text, profile)
    return msgspec.structs.replace(
        spec, name=name or (text if profile.spec else spec.name), function=function, table=table
    )
