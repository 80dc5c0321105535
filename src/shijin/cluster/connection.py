"""Join a running Ray cluster, quietly, or say at once why not. Take ray from here, for a plain error."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

from shijin.errors import InputError, missing_extra

os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")

try:
    import pyarrow
    import ray
    import ray.data
except ImportError:
    raise missing_extra("--ray needs Ray Data, which needs Python 3.14", "ray") from None

__all__ = ["connected", "last_line", "pyarrow", "ray"]

log = logging.getLogger("shijin")

CONNECT_SECONDS = 5
_HTTP2_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0"
_SETTINGS_FRAME = b"\4"


def last_line(error: BaseException) -> str:
    """Ray puts whole tracebacks in its messages."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    return lines[-1][:300] if lines else type(error).__name__


def _host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address and parts.username is None:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise InputError("--ray takes the HOST:PORT that `ray start --head` prints, or auto.")


def _reach(address: str) -> None:
    """Ray itself would keep trying for many minutes."""
    try:
        with socket.create_connection(_host_and_port(address), CONNECT_SECONDS) as head:
            if os.environ.get("RAY_USE_TLS", "").lower() in ("1", "true"):
                return
            head.sendall(_HTTP2_GREETING)
            if head.makefile("rb").read(4)[3:] != _SETTINGS_FRAME:
                raise ConnectionError("what answers there is not Ray's head")
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"--ray: no Ray cluster answers at {address}: {cause}.") from None


def _connect(address: str) -> None:
    services = ray._private.services
    if address == "auto":
        try:
            address = services.get_ray_address_from_environment(address, None)
        except ConnectionError:
            raise InputError("--ray auto: no Ray cluster is running on this machine.") from None
    _reach(address)
    if not services.find_node_ids():
        raise InputError(
            "--ray: this machine is not a node of the cluster. "
            f"Join it first: ray start --address {address} --num-cpus 0"
        )
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL)
    except Exception as error:
        raise InputError(f"--ray: cannot join the cluster at {address}: {last_line(error)}") from None


def _silence(undo: ExitStack) -> None:
    """Whatever `log_to_driver` says, Ray would tell of each retry on stdout, and its core on stderr."""
    undo.callback(setattr, ray._private.worker, "_worker_logs_enabled", True)
    ray._private.worker._worker_logs_enabled = False
    if "RAY_BACKEND_LOG_LEVEL" not in os.environ:
        os.environ["RAY_BACKEND_LOG_LEVEL"] = "fatal"
        undo.callback(os.environ.pop, "RAY_BACKEND_LOG_LEVEL")


@contextmanager
def connected(address: str) -> Iterator[None]:
    """A connection that the caller has is used as it is, and left open."""
    with ExitStack() as undo:
        for logger in map(logging.getLogger, ("ray", "ray.data")):
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        if not ray.is_initialized():
            _silence(undo)
            undo.callback(ray.shutdown)
            _connect(address)
        elif address not in ("auto", current := ray.get_runtime_context().gcs_address):
            log.warning(
                "--ray %s: this process already has a connection to %s, and uses it.", address, current
            )
        yield
