"""Where each input's result goes. No plan writes over an input unless it was told to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from unletter.errors import UsageError
from unletter.formats.images import walk_images
from unletter.formats.registry import SUFFIXES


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
        """`ignored` names folders that hold other things than inputs, such as masks."""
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
            and output.suffix.lower() not in SUFFIXES
            and output.suffix != self._inputs[0].suffix
        ):
            raise UsageError(f"cannot write {output.suffix} files; use one of {' '.join(SUFFIXES)}")
        if not self.is_single and (
            output.is_file() or (output.suffix.lower() in SUFFIXES and not output.is_dir())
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
        self.count = sum(1 for _ in self)
        if not self.count:
            raise UsageError(f"no images in {', '.join(map(str, self._inputs))}")

    def _place(self, path: Path) -> Path:
        """One folder is mirrored into the output; several inputs each keep their name in it."""
        if self.is_single or (len(self._inputs) == 1 and path.is_dir()):
            return self._output
        return self._output / (path.resolve().name if path.is_dir() else path.name)

    def __iter__(self) -> Iterator[Job]:
        for path in self._inputs:
            place = self._place(path)
            for source in walk_images(path, *self._ignored) if path.is_dir() else [path]:
                target = place / source.relative_to(path)
                yield Job(
                    source,
                    target,
                    Path(source.name) if self.is_single else target.relative_to(self._output),
                )
