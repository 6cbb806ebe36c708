"""Training: the command with all its actors, and the `paper` preset's step."""

import socket
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import httpx
import psutil
import torch
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.inputs import Bench
from benchmarks.measuring import Row, family, ms, unletter
from unletter.datasets.annotations import find_sources
from unletter.networks.erasenet import EraseNet
from unletter.runtime.threads import usable_cores
from unletter.training.settings import load_settings
from unletter_synth.material.source_list import Material
from unletter_synth.worker import SynthWorker
from unletter_trainer.learning.erasing import PaperLearner


def _counters(port: int, job: psutil.Process) -> dict[str, float]:
    """The run's metrics, the clock, and the CPU seconds of its processes."""
    values: dict[str, float] = defaultdict(float)
    with suppress(httpx.TransportError):
        text = httpx.get(f"http://127.0.0.1:{port}", trust_env=False).text
        for sample in (s for kind in text_string_to_metric_families(text) for s in kind.samples):
            if sample.labels.get("method") != "Sample":  # those calls are the workers'
                values[sample.name.removeprefix("unletter_")] += sample.value
    for process in family(job):
        with suppress(psutil.Error):
            works = " ".join(process.cmdline()).startswith(("ray::Trainer", "ray::Synth"))
            values["work" if works else "overhead"] += sum(process.cpu_times()[:2])
    return defaultdict(float, values, clock=time.perf_counter())


def command(bench: Bench) -> Iterator[Row]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    quick = 'validation_pairs = 4\ndetector = "builtin"\n' * bench.quick
    (config := bench.folder / "train.toml").write_text(f"metrics_port = {port}\n{quick}")
    words = unletter(
        "train", bench.folder / "posters", "-o", bench.folder / "run", "--config", config
    )
    started, job = time.perf_counter(), psutil.Popen(words, stderr=subprocess.DEVNULL)

    def at_step(step: float) -> dict[str, float]:
        while (values := _counters(port, job))["step"] < step:
            if job.poll() is not None:
                raise RuntimeError(f"{' '.join(words)} failed")
            time.sleep(1)
        return values

    try:
        first_step = at_step(1)["clock"] - started
        before = at_step(bench.size(300, 2))
        time.sleep(bench.size(60, 0))
        after = at_step(before["step"] + 1)
        spent = defaultdict(float, {name: after[name] - before[name] for name in after})
    finally:
        job.terminate()
        job.wait()
    rate = f"{spent['step'] / spent['clock']:.1f} steps a second"
    yield Row("`train`, default settings", f"{rate}; the first after {first_step:.0f} s")
    held_up = (spent["waiting_seconds_total"] + spent["grpc_seconds_sum"]) / spent["clock"]
    target = "under 10%" if torch.cuda.is_available() else "under 5%"
    yield Row("The trainer waits for data and gRPC", f"{held_up:.1%} of its time", "", target)
    share = spent["overhead"] / (spent["overhead"] + spent["work"])
    yield Row(
        "Ray's processes, the job and the policy", f"{share:.1%} of the CPU time", "", "under 5%"
    )


def paper_step(bench: Bench) -> Iterator[Row]:
    """On a CPU the pictures are small, and only show that both ways run."""
    on_gpu = torch.cuda.is_available()
    device, size = torch.device("cuda" if on_gpu else "cpu"), {"batch_size": 8, "micro_batch": 8}
    small = {
        "height": 192,
        "width": 128,
        "batch_size": 2,
        "perceptual_weight": 0,
        "style_weight": 0,
    }
    settings = load_settings(
        None, preset="paper", detector="none", policy_state="none", **(size if on_gpu else small)
    )
    sources = find_sources(bench.folder / "posters")
    batch = SynthWorker(Material(sources), settings, bench.folder / "studies").batch(0)
    torch.set_num_threads(usable_cores())

    def seconds(plain: bool) -> float:
        chosen = settings.model_copy(update={"compile": False} if plain else {})
        learner = PaperLearner(EraseNet(), chosen, device)
        if plain:
            learner.mixed_precision = False
            learner.parts.to(memory_format=torch.contiguous_format)
        for steps in (bench.size(3, 1), bench.size(8, 1)):  # the first round warms up
            started = time.perf_counter()
            *_, last = (learner.step(batch) for _ in range(steps))
            last.read()
        return (time.perf_counter() - started) / steps

    plain, own = seconds(True), seconds(False)
    work = f"A `paper` step of {settings.batch_size} × {settings.height}×{settings.width}, {device}"
    yield Row(work, ms(own), f"{plain / own:.1f}× plain float32", "2.5×" * on_gpu)
