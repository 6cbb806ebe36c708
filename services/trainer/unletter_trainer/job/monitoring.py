"""A run's metrics for Prometheus. They are served from the job alone, whatever hosts it spans."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, start_http_server

from unletter.errors import NonFiniteLoss, UsageError
from unletter.training.settings import Settings
from unletter_trainer.job.placement import Service
from unletter_trainer.status import Status

LAST_SCRAPE_PATIENCE_S = 15
GRPC_METHODS = ("Sample", "Report", "Snapshot")
GRPC_BUCKETS_S = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1, 5)


class Monitor:
    def __init__(self) -> None:
        self.registry, self.scraped = CollectorRegistry(), threading.Event()
        self._logged: dict[str, Gauge] = {}

        def made(kind: type, name: str, meaning: str, *labels: str, **options: Any) -> Any:
            return kind(name, meaning, labels, "unletter", registry=self.registry, **options)

        self._made, self._share_done = made, 0.0
        made(Gauge, "progress", "The share of the run that is done").set_function(self._progress)
        self.non_finite = made(Gauge, "non_finite_loss", "1 once the loss is not finite")
        self._choices = made(Gauge, "choice_probability", "The policy's", "element", "choice")
        self._workers = made(Gauge, "workers", "Synthesis workers at work")
        self._skipped = made(Gauge, "skipped_images", "Images that could not be read")
        self._pairs = made(Counter, "worker_pairs", "Fresh samples that were learnt", "worker")
        self._waiting = made(Counter, "waiting_seconds", "The trainer's, for data")
        self._restarts = made(Counter, "restarts", "Actors that were lost", "service")
        self._errors = made(Counter, "grpc_errors", "Calls to the policy that failed", "method")
        self._latency = made(
            Histogram, "grpc_seconds", "Calls to the policy", "method", buckets=GRPC_BUCKETS_S
        )
        for service in get_args(Service):
            self._restarts.labels(service)
        for method in GRPC_METHODS:
            self._errors.labels(method)

    def _progress(self) -> float:
        self.scraped.set()
        return self._share_done

    def show(self, status: Status, skipped: int) -> None:
        activity, self._share_done = status.activity, status.progress
        for name, value in (status.metrics | {"step": status.position.step}).items():
            if name.startswith("choice_"):
                self._choices.labels(*name.removeprefix("choice_").rsplit("_", 1)).set(value)
                continue
            if name not in self._logged:
                self._logged[name] = self._made(Gauge, name, "As in metrics.jsonl")
            self._logged[name].set(value)
        self._workers.set(status.workers)
        self._skipped.set(skipped)
        self._waiting.inc(activity.waited_seconds)
        for worker, count in activity.pairs.items():
            self._pairs.labels(worker).inc(count)
        for service, count in activity.restarts.items():
            self._restarts.labels(service).inc(count)
        for call in activity.calls:
            self._latency.labels(call.method).observe(call.seconds)
            self._errors.labels(call.method).inc(call.code != "OK")


@contextmanager
def monitoring(settings: Settings) -> Iterator[Monitor]:
    monitor = Monitor()
    if not settings.metrics_port:
        yield monitor
        return
    try:
        server, _ = start_http_server(
            settings.metrics_port, settings.metrics_host, monitor.registry
        )
    except OSError as error:
        raise UsageError(
            f"cannot serve metrics on port {settings.metrics_port}: {error.strerror}"
        ) from error
    try:
        yield monitor
    except NonFiniteLoss:
        monitor.non_finite.set(1)
        raise
    finally:
        if monitor.scraped.is_set():  # whoever watches should learn how the run ended
            monitor.scraped.clear()
            monitor.scraped.wait(LAST_SCRAPE_PATIENCE_S)
        server.shutdown()
