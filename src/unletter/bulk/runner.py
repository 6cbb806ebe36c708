"""Taking a plan's files through a pool: what may be skipped, what may be replaced, what is done."""

from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path

from unletter.bulk.ledger import Ledger, Origin, fingerprint
from unletter.bulk.masks import matching_mask, saved_name
from unletter.bulk.outputs import Output, place_digest
from unletter.bulk.plan import Job, Plan, same_file
from unletter.bulk.pools import Pool
from unletter.bulk.report import Record, failure_record
from unletter.bulk.work import Options, Task
from unletter.errors import ImageError, UnletterError
from unletter.formats.document import Document
from unletter.formats.registry import open_file

HELD_OF_A_VIDEO = 25_000_000
"""It takes as much memory as a picture of this many pixels."""


class Runner:
    def __init__(
        self,
        pool: Pool,
        plan: Plan,
        options: Options,
        ledger: Ledger,
        settings: object,
        old_settings: object,
    ):
        """`settings` is whatever, besides the files themselves, decides a result."""
        self._pool, self._plan, self._options = pool, plan, options
        self._ledger, self._settings, self._old_settings = ledger, settings, old_settings
        self._may_skip = not (options.words or plan.is_single)

    def _mask_path(self, job: Job) -> Path | None:
        mask = self._options.mask
        return matching_mask(mask, job.name) if mask and mask.is_dir() else mask

    def _saved_mask_path(self, job: Job) -> Path | None:
        place = self._options.save_mask
        if place is None or (self._plan.is_single and place.suffix and not place.is_dir()):
            return place
        return place / saved_name(job.name)

    def _fingerprints(self, job: Job) -> list[object]:
        paths = job.source, job.target, self._mask_path(job), self._saved_mask_path(job)
        return [*map(fingerprint, paths)]

    def _done(self, job: Job, settings: object) -> Record | None:
        return self._ledger.record_if_current(job.name, [settings, *self._fingerprints(job)])

    def _check_free(self, job: Job, output: Output) -> None:
        is_preview = self._options.dry_run
        if self._options.overwrite or not output.found:
            return
        if same_file(output.path, job.source):
            objection: str | None = "is the input itself"
        elif (self._plan.is_single and not is_preview) or self._done(job, self._old_settings):
            return
        else:
            objection = output.objection(self._ledger, is_preview)
        if objection:
            advice = "choose another output" if is_preview else "give --overwrite to replace it"
            raise ImageError(f"{output.path} {objection}; {advice}")

    def _task(self, job: Job) -> Task | Record:
        """A record if there is nothing to do, or nothing can be done."""
        try:
            if self._may_skip and (done := self._done(job, self._settings)):
                return done | {"skipped": True}
            # An image's name in the ledger is relative, so that its folder can move.
            name, mask = Path(job.target.name) if self._plan.is_single else job.name, None
            if path := self._saved_mask_path(job):
                mask = Output.of(path, path.resolve(), job.source)
            image, file = Output.of(job.target, name, job.source), open_file(job.source)
            is_video = not isinstance(file, Document)
            pixels = min(file.extent.pixels, HELD_OF_A_VIDEO) if is_video else file.extent.pixels
            task = Task(job, self._mask_path(job), image, mask, pixels, is_video)
            for output in task.outputs:
                self._check_free(job, output)
        except Exception as error:  # no file may end the run
            return failure_record(error)
        return task

    def _committed(self, task: Task, record: Record) -> Record:
        job, options = task.job, self._options
        try:
            if digests := record.pop("digests", None):
                source, *contents = digests
                origin = Origin(place_digest(job.source), source, options.dry_run)
                for output, content in zip(task.outputs, contents, strict=True):
                    if content:
                        output.commit(self._ledger, content, origin, options.overwrite)
                if self._may_skip:
                    state = [self._settings, *self._fingerprints(job)]
                    with suppress(UnletterError):  # it is written, and will only be done again
                        self._ledger.note_done(job.name, state, record)
        except (UnletterError, OSError) as error:
            return failure_record(error)
        return record

    def records(self) -> Generator[Record]:
        """One for each job, in the plan's order. Closing it leaves no draft behind."""
        planned: deque[tuple[Job, Task | Record]] = deque()

        def tasks() -> Iterator[Task | None]:
            for job in self._plan:
                planned.append((job, task := self._task(job)))
                yield task if isinstance(task, Task) else None

        def discard_oldest() -> None:
            if isinstance(task := planned[0][1], Task):
                for output in task.outputs:
                    output.discard()
            planned.popleft()

        try:
            with closing(self._pool(tasks())) as results:
                for result in results:
                    job, task = planned[0]
                    record = self._committed(task, result or {}) if isinstance(task, Task) else task
                    discard_oldest()
                    yield {"input": str(job.source), "output": str(job.target)} | record
        finally:
            while planned:
                discard_oldest()
