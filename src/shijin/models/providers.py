"""The presets of providers.toml, and the addresses that they lead to."""

import os
import re
from functools import cache
from typing import Any, Literal
from urllib.parse import parse_qsl, urlsplit

import msgspec

from shijin.errors import InputError
from shijin.files import bundled_toml

_SECRET_NAME = re.compile("key|token|secret|password|sig|auth|^code$", re.I)


class Provider(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str = ""
    url: str = ""
    url_env: str = ""
    url_path: str = ""
    key_env: tuple[str, ...] = ()
    key_header: str = "Authorization"
    dialect: Literal["openai", "anthropic", "ollama"] = "openai"
    rename: dict[str, str] = {}
    unsupported: tuple[str, ...] = ()
    caveats: dict[str, str] = {}
    defaults: dict[str, Any] = {}
    greedy: dict[str, Any] = {}
    body: dict[str, Any] = {}


@cache
def providers() -> dict[str, Provider]:
    presets = bundled_toml(__package__, "providers.toml")
    return {name: msgspec.convert(preset | {"name": name}, Provider) for name, preset in presets.items()}


def provider_at(url: str) -> Provider:
    """The ways of the hosted service at this address, if it is a known one. Never used for its key."""
    host = urlsplit(url).hostname
    for provider in providers().values():
        if provider.key_env and provider.dialect == "openai" and urlsplit(provider.url).hostname == host:
            return provider
    if host and host.endswith(".openai.azure.com"):
        return providers()["azure"]
    return Provider()


def checked_url(url: str) -> str:
    """The URL goes into the manifest and into messages, so it may hold no secret."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or re.search(r"\s", url):
        raise InputError("A model's URL is not valid. It should look like http://127.0.0.1:8000/v1.")
    if "@" in parts.netloc or any(_SECRET_NAME.search(name) for name, _ in parse_qsl(parts.query)):
        raise InputError(
            f"The URL for {parts.hostname} holds a password or a key, which would be saved with the run. "
            "Put it in an environment variable, and name that with --api-key-env."
        )
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return parts._replace(path=path, fragment="").geturl()


def preset_url(provider: Provider) -> str:
    address = os.environ.get(provider.url_env, "").strip()
    if not address:
        if not provider.url:
            raise InputError(f"{provider.name}: set {provider.url_env} to the service's address.")
        return provider.url
    if "://" not in address:  # As OLLAMA_HOST is usually written.
        usual = urlsplit(provider.url)
        port = "" if re.search(r":\d+", address) or not usual.port else f":{usual.port}"
        address = f"{usual.scheme or 'https'}://{address}{port}"
    url = checked_url(address)
    return url if urlsplit(url).path else url + provider.url_path
