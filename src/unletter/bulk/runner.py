"""Taking a plan's files through a pool: what may be skipped, what may be replaced, what is done."""

from collections.abc import Iterator
from itertools import tee
from pathlib import Path

from unletter.bulk.ledger import Ledger, fingerprint
from unletter.bulk.masks import matching_mask, saved_name
from unletter.bulk.plan import Job, Plan, same_file
from unletter.bulk.pools import Pool
from unletter.bulk.report import Record, failure_record
from unletter.bulk.task import Options, Task
from unletter.errors import ImageError
from unletter.formats.registry import open_document


class Runner:
    def __init__(self, pool: Pool, plan: Plan, options: Options, ledger: Ledger, settings: object):
        """`settings` is whatever, besides the files themselves, decides a result."""
        self._pool, self._plan, self._options = pool, plan, options
        self._ledger, self._settings = ledger, settings

    def _mask_path(self, job: Job) -> Path | None:
        mask = self._options.mask
        return matching_mask(mask, job.name) if mask and mask.is_dir() else mask

    def _saved_mask_path(self, job: Job) -> Path | None:
        place = self._options.save_mask
        if place is None or (self._plan.is_single and place.suffix and not place.is_dir()):
            return place
        return place / saved_name(job.name)

    def _outputs(self, job: Job) -> Iterator[Path]:
        return filter(None, (job.target, self._saved_mask_path(job)))

    def _state(self, job: Job) -> object:
        paths = job.source, job.target, self._mask_path(job), self._saved_mask_path(job)
        return [self._settings, *map(fingerprint, paths)]

    def _check_free(self, job: Job) -> None:
        """Only a file that was named, or that an earlier run wrote, is replaced unasked."""
        if self._options.overwrite:
            return
        for path in self._outputs(job):
            if same_file(path, job.source):
                raise ImageError(f"{path} is the input itself; give --overwrite to replace it")
            if (
                path.exists()
                and not self._plan.is_single
                and not self._ledger.knows(self._key(job, path))
            ):
                raise ImageError(
                    f"{path} exists, and was not written by unletter; "
                    "give --overwrite to replace it"
                )

    def _key(self, job: Job, path: Path) -> Path:
        """The ledger's name for an output: relative for images, so that their folder can move."""
        return job.name if path == job.target else path.resolve()

    def _task(self, job: Job) -> Task | Record:
        """A record if there is nothing to do, or nothing can be done."""
        try:
            state = self._state(job)
            if not self._options.words and (
                done := self._ledger.record_if_current(job.name, state)
            ):
                return done | {"skipped": True}
            self._check_free(job)
            pixels = open_document(job.source).extent.pixels
            task = Task(job, self._mask_path(job), self._saved_mask_path(job), pixels)
        except (ImageError, OSError) as error:
            return failure_record(error)
        for path in self._outputs(job):
            self._ledger.note(self._key(job, path))
        return task

    def _note(self, job: Job, record: Record) -> None:
        if record["status"] == "failed":
            for path in (path for path in self._outputs(job) if not path.exists()):
                self._ledger.forget(self._key(job, path))
        elif not self._options.words:
            self._ledger.note(job.name, self._state(job), record)

    def __iter__(self) -> Iterator[Record]:
        """One record for each job, in the plan's order."""
        planned, sent = tee((job, self._task(job)) for job in self._plan)
        records = self._pool(task if isinstance(task, Task) else None for _, task in sent)
        for record, (job, task) in zip(records, planned, strict=True):
            if isinstance(task, Task):
                assert record
                self._note(job, record)
            else:
                record = task
            yield {"input": str(job.source), "output": str(job.target)} | record
