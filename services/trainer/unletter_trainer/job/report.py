"""`RUN/report.html`: curves, samples and erasures, in one page that loads nothing."""

from collections import defaultdict
from collections.abc import Sequence
from html import escape

import numpy as np

from unletter.formats.html import figure, page
from unletter.formats.images import read_rgb
from unletter.runtime.atomic import write_atomically
from unletter.training.style import CHOICES, Style
from unletter_trainer.run_folder import RunFolder

WIDTH, HEIGHT, MAX_POINTS = 300, 110, 150
CHARTED = ("validation", "loss", "reward", "policy_entropy", "probability", "data_wait")


def _chart(name: str, points: np.ndarray) -> str:
    groups = np.array_split(points, min(len(points), MAX_POINTS))
    steps, values = np.array([group.mean(0) for group in groups]).T
    x = (steps - steps[0]) / (np.ptp(steps) or 1) * WIDTH
    y = (values.max() - values) / (np.ptp(values) or 1) * (HEIGHT - 4) + 2
    line = " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(x, y, strict=True))
    return (
        f"<figure><figcaption><b>{escape(name.replace('_', ' '))}</b> {values[-1]:.3g}</figcaption>"
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}"><polyline points="{line}"/></svg>'
        f"<small>{values.min():.3g} to {values.max():.3g}, "
        f"steps {points[0, 0]:.0f} to {points[-1, 0]:.0f}</small></figure>"
    )


def _choices(element: str, latest: dict[str, float]) -> str:
    """The paper's Figure 6: how likely each of an element's choices is."""
    chances = [latest[f"choice_{element}_{i}"] for i in range(getattr(CHOICES, element))]
    step, top = WIDTH / len(chances), max(chances)
    bars = "".join(
        f'<rect x="{i * step + 2:.0f}" y="{HEIGHT * (1 - p / top):.0f}" width="{step - 4:.0f}" '
        f'height="{HEIGHT}"/>'
        for i, p in enumerate(chances)
    )
    return (
        f"<figure><figcaption><b>{element.replace('_', ' ')}</b></figcaption>"
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}">{bars}</svg>'
        f"<small>{' '.join(f'{p:.0%}' for p in chances)}</small></figure>"
    )


def write_report(
    run: RunFolder, verdict: str = "", erasures: Sequence[dict[str, np.ndarray]] = ()
) -> None:
    """`erasures` are rows of pictures, by their captions."""
    series, latest = defaultdict(list), dict[str, float]()
    for record in run.records():
        latest |= record
        for name in (name for name in record if name.startswith(CHARTED)):
            series[name].append((record["step"], record[name]))
    if not latest:
        return
    names = (name for start in CHARTED for name in series if name.startswith(start))
    parts = {
        "Real text": [figure(*item) for row in erasures for item in row.items()],
        "Curves": [_chart(name, np.array(series[name])) for name in names],
        "Style choices": [_choices(e, latest) for e in Style._fields if f"choice_{e}_0" in latest],
    }
    body = (
        f"<p>{latest['step']} steps in {latest['seconds'] / 60:.1f} minutes, on {latest['pairs']} "
        f"samples; {latest['failed_syntheses']} syntheses failed.</p><p>{escape(verdict)}</p>"
    )
    if run.samples.exists():
        caption = "Held-out samples, the latest network's results, and the labels"
        body += figure(caption, read_rgb(run.samples), 2048)
    for title, figures in parts.items():
        columns = (
            f' style="grid-template-columns: repeat({len(erasures[0])}, 1fr)"'
            if erasures and title == "Real text"
            else ""
        )
        body += f"<h2>{title}</h2><section{columns}>{''.join(figures)}</section>" if figures else ""
    write_atomically(run.report, page(f"Training run {run.path.name}", body))
