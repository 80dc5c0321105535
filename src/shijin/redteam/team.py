"""The processes of `accelerate launch`. All train, and the first alone makes calls and writes files."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from shijin.errors import ShijinError

# The others wait while the first writes the pairs, which can take a day.
_PATIENCE = timedelta(days=7)


def _set_by_launcher(names: Sequence[str], usual: int) -> int:
    """By torchrun, or by mpirun."""
    return next((int(os.environ[name]) for name in names if os.environ.get(name, "").isdigit()), usual)


def size() -> int:
    return _set_by_launcher(("WORLD_SIZE", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE"), 1)


def rank() -> int:
    return _set_by_launcher(("RANK", "PMI_RANK", "OMPI_COMM_WORLD_RANK"), 0) if size() > 1 else 0


def uses_cpu() -> bool:
    from shijin.models.pretrained import best_device

    return best_device() == "cpu" or os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("1", "true")


@contextmanager
def assembled() -> Iterator[None]:
    if size() == 1:
        yield
        return
    is_cpu = uses_cpu()
    from accelerate import PartialState

    state = PartialState(cpu=is_cpu, timeout=_PATIENCE)
    yield
    state.wait_for_everyone()
    state.destroy_process_group()


def gathered[T](mine: Sequence[T]) -> list[T]:
    """Those of all processes, in their order."""
    if size() == 1:
        return list(mine)
    from accelerate.utils import gather_object

    return list(gather_object(list(mine)))


def by_first[T](work: Callable[[], T]) -> T:
    """The first process does the work, and each gets its result, or its error."""
    if size() == 1:
        return work()
    outcome: list[T | ShijinError] = []
    if rank() == 0:
        try:
            outcome.append(work())
        except ShijinError as error:
            outcome.append(error)
    (shared,) = gathered(outcome)
    if isinstance(shared, ShijinError):
        raise shared
    return shared
