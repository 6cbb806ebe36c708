"""`RUN/report.html`: the curves of `metrics.jsonl`, in one page that loads nothing."""

from html import escape

import numpy as np

from unletter.files import write_atomically
from unletter.pages import page
from unletter_trainer.run_folder import RunFolder

WIDTH, HEIGHT, MAX_POINTS = 300, 110, 150
CHARTED = ("loss", "reward", "policy_entropy", "probability", "data_wait")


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


def write_report(run: RunFolder) -> None:
    if not (records := run.logged()):
        return
    names = dict.fromkeys(
        name for start in CHARTED for record in records for name in record if name.startswith(start)
    )
    charts = (
        _chart(name, np.array([(r["step"], r[name]) for r in records if name in r]))
        for name in names
    )
    last = records[-1]
    summary = (
        f"{last['step']} steps in {last['seconds'] / 60:.1f} minutes, "
        f"on {last['pairs']} samples; {last['failed_syntheses']} syntheses failed."
    )
    write_atomically(
        run.report,
        page(
            f"Training run {run.path.name}", f"<p>{summary}</p><section>{''.join(charts)}</section>"
        ),
    )
