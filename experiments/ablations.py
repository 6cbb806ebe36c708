"""The papers' ablations, from random weights with equal steps. Run it again to resume.

python -m experiments.ablations DATA OUT [--steps N] [--seeds N] [--jobs N]

DATA holds posters/train, photos, and eval/ with posters, scenes and icdar2013.
"""

import json
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from typing import Any, get_args

from experiments.looks import LOOKS, shuffled_photos, write_looks
from experiments.scores import Case, cases, mean_psnr
from unletter import Eraser
from unletter.datasets.annotations import find_sources
from unletter.evaluation.words import word_outcomes
from unletter.finding.finder import TextFinder
from unletter.formats.images import read_rgb
from unletter.restoring import Method
from unletter.runtime.atomic import write_atomically
from unletter_trainer.run_folder import RunFolder

Options = dict[str, Any]
MIXED: Options = {"triplet_weight": 0.01}
UNIFORM = MIXED | {"policy_share": 0, "plainness": 0, "lifted_share": 0}
STEERED = UNIFORM | {"policy_share": 1}
ARMS: dict[str, Options] = {
    "basic": UNIFORM | {"styles": "basic"},
    "replication": UNIFORM | {"styles": "basic+replication"},
    "uniform": UNIFORM,
    "realism": STEERED | {"policy_state": "none", "difficulty_weight": 0},
    "both-rewards": STEERED | {"policy_state": "none"},
    "image-aware": STEERED,
    "no-triplet": STEERED | {"triplet_weight": 0},
    "by-mechanism": STEERED | {"realism_by_mechanism": True},
    "mixed": MIXED,
    "mixed-no-policy": MIXED | {"policy_share": 0},
}
SWITCHES = ("mechanism", "decoration", "border", "shadow")


class Ablations:
    def __init__(self, given: Namespace):
        self.data, self.output, self.given = given.data, given.output, given
        self.sets = cache(self._sets)

    def _looks(self, name: str, count: int, looks: list[str], size: tuple[int, int]) -> Path:
        if not (folder := self.output / name).exists():
            write_looks(shuffled_photos(self.data / "photos"), folder, count, looks, size)
        return folder

    def _sets(self) -> dict[str, list[Case]]:
        folders = {name: self.data / "eval" / name for name in ("posters", "scenes")}
        folders["looks"] = self._looks("looks", self.given.pairs, list(LOOKS), (320, 128))
        return {name: cases(folder, self.finder) for name, folder in folders.items()}

    def remembered(self, name: str, measure: Callable[[], Options]) -> Options:
        if not (path := self.output / f"{name}.json").exists():
            write_atomically(path, json.dumps(measure()).encode())
        return json.loads(path.read_bytes())

    def trained(self, name: str, images: Path, options: Options) -> RunFolder:
        common = {"init": "random", "steps": self.given.steps, "max_reuse": 1, "held_out": 1}
        common |= {"cache": str(self.output / "studies"), "validation_pairs": 32}
        if self.given.workers == 0:
            common["threads"] = 1
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in (common | options).items())
        write_atomically(config := self.output / f"{name}.toml", "".join(lines).encode())
        train = [sys.executable, "-m", "unletter", "train", str(images), "--config", str(config)]
        run = RunFolder(self.output / name)
        subprocess.run([*train, "-o", run.path, "--workers", str(self.given.workers)], check=True)
        return run

    def psnrs(self, eraser: Eraser) -> Options:
        return {name: mean_psnr(eraser, given) for name, given in self.sets().items()}

    def arm(self, arm: str, seed: int) -> Options:
        def measure() -> Options:
            run = self.trained(name, self.data / "posters/train", ARMS[arm] | {"seed": seed})
            return self.psnrs(Eraser(run.model, "builtin"))

        return self.remembered(name := f"{arm}-{seed}-{self.given.steps}", measure)

    def direction(self, look: str) -> Options:
        """Where the policy goes on text of one look. Each switch starts at one half."""

        def measure() -> Options:
            images = self._looks(f"{look}-images", 40, [look], (448, 384)) / "boxes.txt"
            records = [
                r for r in self.trained(name, images, STEERED).records() if "policy_version" in r
            ]
            last = records[-max(1, len(records) // 5) :]
            keys = {switch: f"probability_{switch}" for switch in SWITCHES}
            return {s: round(fmean(r[key] for r in last if key in r), 2) for s, key in keys.items()}

        return self.remembered(name := f"direction-{look}-{self.given.steps}", measure)

    def methods(self) -> Options:
        """The second paper's Table 2, with the shipped weights."""
        erasers = {method: Eraser(method=method) for method in get_args(Method)}
        judge, outcomes = TextFinder("paddle"), {m: dict[str, list[bool]]() for m in erasers}
        for source in find_sources(self.data / "eval/icdar2013/images"):
            image = read_rgb(source.path)
            lines = self.finder.find(image)
            for method, eraser in erasers.items():
                result = eraser.process(image, found=lines).image
                for key, values in word_outcomes(judge, result, source.regions or ()).items():
                    outcomes[method].setdefault(f"{key} %", []).extend(values)
        return {
            method: self.psnrs(eraser)
            | {k: round(100 * fmean(v), 2) for k, v in outcomes[method].items()}
            for method, eraser in erasers.items()
        }

    def tables(self) -> Iterator[str]:
        self.finder = Eraser()
        self.sets()
        seeds = range(self.given.seeds)
        with ThreadPoolExecutor(self.given.jobs) as pool:
            directions = {look: pool.submit(self.direction, look) for look in ("outline", "plain")}
            runs = {(arm, seed): pool.submit(self.arm, arm, seed) for seed in seeds for arm in ARMS}
            methods = pool.submit(partial(self.remembered, "methods", self.methods))

        def spread(arm: str, name: str) -> str:
            values = [runs[arm, seed].result()[name] for seed in seeds]
            return f"{fmean(values):.2f} ± {(max(values) - min(values)) / 2:.2f}"

        yield f"PSNR after {self.given.steps} steps: mean ± half the range of {len(seeds)} seeds"
        yield table({arm: {name: spread(arm, name) for name in self.sets()} for arm in ARMS})
        yield table({look: future.result() for look, future in directions.items()})
        yield table(methods.result())


def table(rows: dict[str, Options]) -> str:
    columns = list(next(iter(rows.values())))
    lines = [["", *columns], ["---"] * (len(columns) + 1)]
    lines += [[name, *map(str, row.values())] for name, row in rows.items()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--pairs", type=int, default=500, help="fixed pairs to score on")
    parser.add_argument("--jobs", type=int, default=2, help="runs at once")
    parser.add_argument("--workers", type=int, default=0, help="for each run; 14 suits a GPU")
    text = "\n\n".join(Ablations(given := parser.parse_args()).tables()) + "\n"
    write_atomically(given.output / "tables.md", text.encode())
    print(text)


if __name__ == "__main__":
    main()
