"""Erasing many files on a Ray cluster, with Ray Data. Only paths and records cross the network."""

import json
import os
import pickle
import socket
import tempfile
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from unletter.bulk.pools import MakeEraser, Records, Tasks, one_core_eraser
from unletter.bulk.work import Options
from unletter.errors import UsageError
from unletter.runtime.cluster import unseen
from unletter.runtime.ray_runtime import running_ray

FILES_AT_ONCE = 100_000
FILES_PER_BLOCK = 8


class EraserActor:
    def __init__(self, make: MakeEraser, options: Options, folder: Path, needs: Sequence[Path]):
        self._make, self._options, self._folder, self._needs = make, options, folder, needs

    @cached_property
    def _erase(self) -> Any:
        if missing := unseen([path] for path in self._needs):
            raise UsageError(f"it cannot see {missing[0]}, which needs a shared path")
        with suppress(OSError):  # for relative paths, which have been found if there are any
            os.chdir(self._folder)
        return one_core_eraser(self._make, self._options)

    def __call__(self, row: dict[str, Any]) -> dict[str, str]:
        try:
            record = self._erase(pickle.loads(bytes.fromhex(row["item"])))
        except UsageError as error:
            record = {"refusal": f"the node {socket.gethostname()} cannot erase: {error}"}
        return {"record": json.dumps(record)}


def _erased(tasks: list[Any], arguments: tuple) -> Records:
    import ray

    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = context.print_on_execution_start = False
    blocks = -(-len(tasks) // FILES_PER_BLOCK)
    cores = int(ray.cluster_resources().get("CPU", 1))
    items = ray.data.from_items([pickle.dumps(t).hex() for t in tasks], override_num_blocks=blocks)
    pool = ray.data.ActorPoolStrategy(min_size=1, initial_size=min(blocks, cores), max_size=blocks)
    mapped = items.map(EraserActor, compute=pool, fn_constructor_args=arguments, num_cpus=1)
    for row in mapped.iter_rows():
        if refusal := (record := json.loads(row["record"])).get("refusal"):
            raise UsageError(refusal)
        yield record


def on_cluster(
    make: MakeEraser, options: Options, address: str, places: Sequence[Path], tasks: Tasks
) -> Records:
    """`places` are the inputs, and last the output folder."""
    # A new name in the output folder: a node that has a folder of its own there cannot pass.
    with running_ray(address), tempfile.NamedTemporaryFile(dir=places[-1], prefix=".") as marker:
        needs = [*(path.absolute() for path in places), Path(marker.name)]
        while chunk := list(islice(tasks, FILES_AT_ONCE)):
            arguments = make, options, Path.cwd(), needs
            # Ray Data's iterator must end while Ray still runs.
            with closing(_erased([*filter(None, chunk)], arguments)) as records:
                yield from (next(records) if task else None for task in chunk)
