"""What the trainer tells the job, and how the job shows it: a progress bar, and Prometheus."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import timedelta

from prometheus_client import CollectorRegistry, Gauge, start_http_server
from rich.progress import BarColumn, Progress, TextColumn

from unletter.console import console, say
from unletter.errors import UsageError
from unletter.settings import Settings
from unletter_trainer.run_folder import Position

PLAIN_LINE_EVERY_S = 30


@dataclass
class Status:
    position: Position
    progress: float
    metrics: dict[str, float]
    """The latest value of each, as logged."""
    skipped: dict[str, str] = field(default_factory=dict)
    """Images newly found unreadable, with the reason."""

    def summary(self) -> str:
        shown = {
            "loss": "loss",
            "reward_realism": "realism reward",
            "reward_difficulty": "difficulty reward",
        }
        values = [
            f"{label} {self.metrics[name]:.3f}"
            for name, label in shown.items()
            if name in self.metrics
        ]
        left = self.position.seconds * (1 / self.progress - 1) if self.progress else 0
        return "  ".join(
            [f"step {self.position.step}", *values, f"{timedelta(seconds=round(left))} left"]
        )


@contextmanager
def showing_status(settings: Settings) -> Iterator[Callable[[Status], None]]:
    registry, gauges = CollectorRegistry(), dict[str, Gauge]()
    named: set[str] = set()
    printed_at = -float("inf")
    with ExitStack() as stack:
        if settings.metrics_port:
            try:
                server, _ = start_http_server(settings.metrics_port, "127.0.0.1", registry)
            except OSError as error:
                raise UsageError(
                    f"cannot serve metrics on port {settings.metrics_port}: {error.strerror}"
                ) from error
            stack.callback(server.shutdown)
        bar = Progress(
            BarColumn(16),
            TextColumn("{task.description}"),
            console=console,
            disable=not console.is_terminal,
        )
        task = stack.enter_context(bar).add_task("starting", total=1)

        def show(status: Status) -> None:
            nonlocal printed_at
            for path in status.skipped.keys() - named:
                say(f"skipped {path}: {status.skipped[path]}")
            named.update(status.skipped)
            bar.update(task, completed=status.progress, description=status.summary())
            if bar.disable and (
                status.progress >= 1 or status.position.seconds - printed_at > PLAIN_LINE_EVERY_S
            ):
                say(status.summary())
                printed_at = status.position.seconds
            for name, value in (status.metrics | {"skipped_images": len(named)}).items():
                if name not in gauges:
                    gauges[name] = Gauge(
                        name, "As in metrics.jsonl", namespace="unletter", registry=registry
                    )
                gauges[name].set(value)

        yield show
