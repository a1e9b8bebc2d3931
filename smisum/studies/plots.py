"""Each metric of a comparison against its grid."""

import io
import math
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from smisum.data.medium import PLOT_SOURCE
from smisum.reports.escaping import for_terminal
from smisum.studies.trials import PEOPLE, RANDOM, Panel, Trial, grouped, line_name

PLOT_MARK = rb"(?s)\x89PNG.*Software\0Matplotlib"
"""How a plot's file begins."""

_MOST_COLUMNS = 4
_MOST_PLOTS = 24


def plot_files(panels: Sequence[Panel]) -> dict[str, bytes]:
    """A PNG for each metric, and one that holds them all."""
    plots = [(panel, metric) for panel in panels for metric in panel.metrics]
    files = {"overview.png": plots}
    for panel, metric in plots:
        files.setdefault(re.sub(r"[^\w.-]", "_", metric) + ".png", []).append((panel, metric))
    # Names are text: a dollar sign starts no formula, and a missing glyph is no news.
    with (
        matplotlib.rc_context({"text.parse_math": False, "text.usetex": False}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph|constrained_layout")
        return {name: _png(each[:_MOST_PLOTS]) for name, each in files.items()}


def _png(plots: list[tuple[Panel, str]]) -> bytes:
    rows = math.ceil(len(plots) / _MOST_COLUMNS)
    columns = math.ceil(len(plots) / rows)
    figure = Figure(figsize=(4.6 * columns, 4.4 * rows), layout="constrained")
    for at, (panel, metric) in enumerate(plots, 1):
        _draw(figure.add_subplot(rows, columns, at), panel, metric)
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=110, metadata={"Source": PLOT_SOURCE})
    return content.getvalue()


def _draw(axes: Axes, panel: Panel, metric: str) -> None:
    runs = [trial for trial in panel.runs if metric in trial.scores]
    shared = [key for key in runs[0].point if all(key in trial.point for trial in runs)]
    across = "budget" if "budget" in shared else next(iter(shared), None)

    def tick(trial: Trial) -> str:
        return trial.run if across is None else trial.point[across]

    places = _places([*dict.fromkeys(map(tick, runs))])
    lines = grouped(runs, lambda trial: line_name(trial, across)).items()
    for (name, trials), marker in zip(lines, cycle("osD^v<>")):
        xs, means, _ = _curve(
            {places[x]: each for x, each in grouped(trials, tick).items()}, metric
        )
        style = "-" if _are_numbers(places) else ""
        # A legend leaves out a label that starts with an underscore.
        axes.plot(xs, means, marker=marker, linestyle=style, label=f" {for_terminal(name)}")
    baselines = grouped((x for x in panel.baselines if metric in x.scores), lambda x: x.run)
    for name, colour in (RANDOM, "0.45"), (PEOPLE, "tab:olive"):
        if (trials := baselines.get(name, [])) and (name == RANDOM or "rouge" in metric):
            is_flat = across != "budget" or name == PEOPLE
            by_place = {
                place: [x for x in trials if is_flat or x.point.get("budget") == text]
                for text, place in places.items()
            }
            _draw_band(axes, f" {name} ± 1 SD", colour, *_curve(by_place, metric))
    if len(places) <= 12 or not _are_numbers(places):
        tilt = {} if _are_numbers(places) else {"rotation": 20, "ha": "right"}
        axes.set_xticks([*places.values()], [*map(for_terminal, places)], minor=False, **tilt)
    axes.set(title=for_terminal(panel.title), xlabel=across or "", ylabel=for_terminal(metric))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.18), ncols=2, frameon=False, fontsize=8)


def _draw_band(
    axes: Axes, label: str, colour: str, xs: list[float], means: list[float], spreads: list[float]
) -> None:
    if len(xs) == 1:
        xs, means, spreads = [xs[0] - 0.5, xs[0] + 0.5], 2 * means, 2 * spreads
    axes.plot(xs, means, "--", color=colour, linewidth=1, label=label)
    low, high = np.subtract(means, spreads), np.add(means, spreads)
    axes.fill_between(xs, low, high, color=colour, alpha=0.18, linewidth=0)


def _curve(
    by_place: dict[float, list[Trial]], metric: str
) -> tuple[list[float], list[float], list[float]]:
    """The mean over the collections of each one's mean, and of its standard deviation."""
    xs, means, spreads = sorted(place for place, trials in by_place.items() if trials), [], []
    for place in xs:
        by_collection = grouped(by_place[place], lambda trial: trial.collection).values()
        scores = [[trial.scores[metric] for trial in each] for each in by_collection]
        means.append(float(np.mean([*map(np.mean, scores)])))
        spreads.append(float(np.mean([*map(np.std, scores)])))
    return xs, means, spreads


def _places(ticks: list[str]) -> dict[str, float]:
    if _are_numbers(dict.fromkeys(ticks, 0.0)):
        return {text: float(text.removesuffix("%")) for text in ticks}
    return {text: at for at, text in enumerate(ticks)}


def _are_numbers(ticks: dict[str, float]) -> bool:
    with suppress(ValueError):
        is_finite = all(math.isfinite(float(text.removesuffix("%"))) for text in ticks)
        return is_finite and len({text.endswith("%") for text in ticks}) == 1
    return False
