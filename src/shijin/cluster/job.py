"""Map batches of texts through a pool of Ray Data actors, and take the results back in order."""

from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

import polars as pl

from shijin.cluster.connection import connected, last_line, pyarrow, ray
from shijin.cluster.worker import Opener, packed, send, unpacked
from shijin.detectors.opening import QUICK_BATCH, batch_for
from shijin.detectors.spec import DetectorSpec
from shijin.errors import Incomplete, InputError
from shijin.options import ClusterOptions
from shijin.version import __version__

NEURAL_CORES = 4
_THREAD_POOLS = ("OMP", "MKL", "OPENBLAS", "RAYON")


class Actors(NamedTuple):
    number: int
    cores: int
    gpus: int


def actors_for(spec: DetectorSpec, nodes: Iterable[Mapping[str, float]]) -> Actors:
    """As many as the nodes hold. Each has a copy of the weights, so a neural one takes several cores."""
    sizes = [(int(node["CPU"]), int(node.get("GPU", 0))) for node in nodes if node.get("CPU", 0) >= 1]
    if not sizes:
        raise InputError("--ray: no node of the cluster offers a CPU. Start a worker node first.")
    is_neural = batch_for(spec) != QUICK_BATCH
    on_gpus = sum(map(min, sizes))
    if is_neural and on_gpus and spec.source.settings.get("precision") != "int8":
        return Actors(on_gpus, 1, 1)
    cores = min(NEURAL_CORES, min(sizes)[0]) if is_neural else 1
    return Actors(sum(cpus // cores for cpus, _ in sizes), cores, 0)


def _actor_class(version: str) -> type:
    """A local class travels by value, so it runs even where shijin is absent or different, and can say so."""

    def load(parcel: bytes) -> Any:
        try:
            from shijin.version import __version__ as found
        except ImportError:
            found = "none"
        if found != version:
            raise ImportError(f"every worker needs shijin {version}, and this one has {found}.")
        from shijin.cluster.worker import receive

        return receive(ray.cloudpickle.loads(parcel))

    class Detect:
        def __init__(self, parcel: bytes) -> None:
            self._parcel, self._work = parcel, None

        def __call__(self, batch: Any) -> Any:
            data, failure = b"", ""
            try:
                self._work = work = self._work or load(self._parcel)
                data = work(batch["data"][0].as_py())
            except Exception as error:  # Ray would wrap it in tracebacks.
                is_plain = type(error).__name__ in ("InputError", "ImportError")
                cause = str(error) if is_plain else f"{type(error).__name__}: {error}"
                failure = f"On the Ray node {ray.util.get_node_ip_address()}: {cause[:1000]}"
            return pyarrow.table({"data": pyarrow.array([data], "large_binary"), "failure": [failure]})

    return Detect


class Job:
    """A batch is one row of the dataset, so Ray never joins or splits batches, or converts their types."""

    def __init__(self, spec: DetectorSpec, opener: Opener, batches: Iterable[pl.DataFrame]) -> None:
        self._name = spec.name
        self._executors: list[Any] = []
        actors = actors_for(spec, (node["Resources"] for node in ray.nodes() if node["Alive"]))
        self._parcel = send(spec, opener)
        # These belong to the driver and stay on its node, so they outlive any worker.
        self._blocks = [
            ray.put(pyarrow.table({"data": pyarrow.array([packed(batch)], "large_binary")}))
            for batch in batches
        ]
        self._rows = self._rows_of(self._mapped(actors))

    def batches(self) -> Iterator[pl.DataFrame]:
        return (unpacked(ray.get(block)["data"][0].as_py()) for block in self._blocks)

    def _mapped(self, actors: Actors) -> Any:
        dataset = ray.data.from_arrow_refs(self._blocks)
        dataset.context.execution_options.preserve_order = True
        dataset.context.enable_progress_bars = dataset.context.print_on_execution_start = False
        number, cores, gpus = actors
        number = min(number, len(self._blocks))
        threads = [*(f"{pool}_NUM_THREADS" for pool in _THREAD_POOLS), "POLARS_MAX_THREADS"]
        no_gpu = {} if gpus else {"CUDA_VISIBLE_DEVICES": ""}
        return dataset.map_batches(
            _actor_class(__version__),
            fn_constructor_args=[ray.cloudpickle.dumps(self._parcel)],
            batch_size=None,
            batch_format="pyarrow",
            # The pool must be able to shrink, to make room for the actors of a lost node.
            compute=ray.data.ActorPoolStrategy(min_size=1, initial_size=number, max_size=number),
            num_cpus=cores,
            num_gpus=gpus,
            runtime_env={"env_vars": dict.fromkeys(threads, str(cores)) | no_gpu},
        )

    def _rows_of(self, dataset: Any) -> Generator[dict[str, Any]]:
        create = dataset._create_executor

        def create_and_keep() -> Any:
            self._executors.append(create())
            return self._executors[-1]

        # Ray has no public way to stop a dataset from another thread.
        dataset._create_executor = create_and_keep
        try:
            for block in dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
                yield from block.to_pylist()
        except Exception as error:
            raise Incomplete(f"The Ray cluster failed on {self._name}: {last_line(error)}") from None

    def results(self) -> Iterator[pl.DataFrame]:
        """One for each batch. The workers start when the first is asked for, and are free after the last."""
        for count, row in enumerate(self._rows, 1):
            if row["failure"]:
                raise InputError(row["failure"])
            if count == len(self._blocks):
                self.stop()
            yield unpacked(row["data"])

    def stop(self) -> None:
        """Free the actors, and wake a thread that waits for a result."""
        for executor in self._executors:
            if ray.is_initialized():
                executor.shutdown(force=True)

    def close(self) -> None:
        """Leave nothing for later: any call to Ray after the connection has ended would make a new one."""
        self.stop()
        with suppress(ValueError):  # After Ctrl-C, the writer's thread may still be on its way out of it.
            self._rows.close()


@contextmanager
def submitted(
    spec: DetectorSpec, opener: Opener, batches: Iterable[pl.DataFrame], options: ClusterOptions
) -> Iterator[Job]:
    with connected(options["ray"]):
        try:
            job = Job(spec, opener, batches)
        except ray.exceptions.RayError as error:
            raise Incomplete(f"The texts could not be handed to Ray: {last_line(error)}") from None
        with closing(job):
            yield job
