"""Where each input's result goes. No plan writes over an input unless it was told to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from unletter.errors import UsageError
from unletter.formats.folders import Entry, walk
from unletter.formats.registry import SUFFIXES, VIDEO_SUFFIXES

NAMED_IN_ERROR = 3
WRITTEN = *SUFFIXES, *VIDEO_SUFFIXES


@dataclass(frozen=True)
class Job:
    source: Path
    target: Path
    name: Path
    """Its path below the output folder; masks are matched and saved by it."""


def same_file(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and first.samefile(second)


class Plan:
    def __init__(
        self, inputs: Sequence[Path], output: Path, overwrite: bool, ignored: Sequence[Path] = ()
    ):
        """`ignored` names files and folders that are no inputs, such as masks."""
        self._inputs, self._output, self._ignored = (
            list(dict.fromkeys(inputs)),
            output,
            [output, *ignored],
        )
        for path in self._inputs:
            if not path.exists():
                raise UsageError(f"{path} does not exist")
        one_file = len(self._inputs) == 1 and not self._inputs[0].is_dir()
        self.is_single = one_file and not output.is_dir() and bool(output.suffix)
        if (
            self.is_single
            and output.suffix.lower() not in WRITTEN
            and output.suffix != self._inputs[0].suffix
        ):
            raise UsageError(f"cannot write {output.suffix} files; use one of {' '.join(WRITTEN)}")
        if not self.is_single and (
            output.is_file() or (output.suffix.lower() in WRITTEN and not output.is_dir())
        ):
            raise UsageError(f"the output for a folder or several files is a folder, not {output}")
        taken: dict[Path, Path] = {}
        for path in self._inputs:
            place = self._place(path)
            if (other := taken.setdefault(place, path)) != path:
                raise UsageError(f"{other} and {path} would both be written to {place}")
            if same_file(path, place) and not overwrite:
                raise UsageError(
                    f"the output would replace the input {path}; give --overwrite if that is meant"
                )
        self.count = 0
        self.others: dict[tuple[str, str], tuple[Path, int]] = {}
        """What is passed over, by reason and suffix: the first of them, and their number."""
        for _, (path, reason) in self._entries():
            if reason:
                first, number = self.others.get(kind := (reason, path.suffix.lower()), (path, 0))
                self.others[kind] = first, number + 1
            else:
                self.count += 1
        if not self.count:
            found = "".join(f"; {line}" for line in self.passed_over_lines()[:NAMED_IN_ERROR])
            raise UsageError(f"no images in {', '.join(map(str, self._inputs))}{found}")

    def passed_over_lines(self) -> list[str]:
        return [
            f"passed over {first}{f' and {number - 1} more like it' * (number > 1)}: {reason}"
            for (reason, _), (first, number) in self.others.items()
        ]

    def passed_over(self) -> Iterator[Entry]:
        return (entry for _, entry in self._entries() if entry.reason) if self.others else iter(())

    def _place(self, path: Path) -> Path:
        """One folder is mirrored into the output; several inputs each keep their name in it."""
        if self.is_single or (len(self._inputs) == 1 and path.is_dir()):
            return self._output
        return self._output / (path.resolve().name if path.is_dir() else path.name)

    def _entries(self) -> Iterator[tuple[Path, Entry]]:
        for path in self._inputs:
            entries = walk(path, *self._ignored) if path.is_dir() else [Entry(path)]
            yield from ((path, entry) for entry in entries)

    def __iter__(self) -> Iterator[Job]:
        places = {path: self._place(path) for path in self._inputs}
        for path, (source, reason) in self._entries():
            if not reason:
                target = places[path] / source.relative_to(path)
                name = Path(source.name) if self.is_single else target.relative_to(self._output)
                yield Job(source, target, name)
