"""Pictures of an evaluation, as PNG files."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from crosscam.evaluation.dataset import Dataset
from crosscam.evaluation.open_world import FEWEST_IN_A_BAND, OpenMetrics
from crosscam.evaluation.study import Report, Result
from crosscam.evaluation.testbed import Testbed
from crosscam.images import decode_image
from crosscam.movement.model import Table
from crosscam.search.strategy import Strategy
from crosscam.site_model import SiteModel

_LINKS_DRAWN = 12
_CURVES: dict[Table, str] = {"frequency": "Frequencies", "mixture": "Mixed with DaCM"}
_SHEET_QUERIES, _SHEET_RESULTS = 4, 10
_SHEET_STRATEGIES = (
    Strategy(name="appearance"),
    Strategy(name="st-reid", alpha=2, beta=0.2),
    Strategy(name="oc+oe"),
    Strategy(),
)


def draw_all(
    report: Report, dataset: Dataset, model: SiteModel | None, stem: Path
) -> Iterator[Path]:
    """Draw what the evaluation allows, and yield each file. Their names start with `stem`."""
    drawings: dict[str, Callable[[Path], None]] = {}
    if untimed := [result for result in report.results if result.trial.blur_s is None]:
        drawings["recall"] = partial(recall, untimed)
    if any(result.trial.swept for result in report.results):
        drawings["sweeps"] = partial(sweeps, report.results)
    if report.open:
        drawings["reliability"] = partial(reliability, report.open)
    if model and model.links():
        drawings["delays"] = partial(delays, model)
    if model and "image" in dataset.gallery.column_names:
        drawings["sheet"] = partial(sheet, dataset, model)
    for name, draw in drawings.items():
        draw(path := stem.with_name(f"{stem.name}-{name}.png"))
        yield path


def recall(results: Sequence[Result], path: Path) -> None:
    """Draw the share of true matches that have been uploaded after each round."""
    figure = Figure((10, 5), layout="constrained")
    axes = figure.subplots()
    axes.set_prop_cycle(color=colormaps["tab20"](np.r_[0:20:2, 1:20:2]))
    for result in results:
        shares, ours = result.metrics.recall, result.trial.strategy.name == "default"
        style = {"linewidth": 2.2} if ours else {"linewidth": 1.2, "linestyle": "--"}
        axes.plot(range(1, len(shares) + 1), shares, label=result.trial.label, **style)
    axes.set(xscale="log", xlabel="Round", ylabel="True matches uploaded, %", ylim=(0, 101))
    axes.set_xticks([1, 2, 5, 10, 20, 50], ["1", "2", "5", "10", "20", "50"])
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", fontsize=8)
    figure.savefig(path)


def reliability(ways: Sequence[OpenMetrics], path: Path) -> None:
    """Draw stated against true, for each way of asking and each tenth that holds enough."""
    figure = Figure((3.4 * len(ways), 7), layout="constrained")
    grid = figure.subplots(2, len(ways), sharex=True, sharey=True, squeeze=False)
    for (top, bottom), way in zip(grid.T, ways, strict=True):
        later = [(bottom, each, f"After round {n}") for n, each in enumerate(way.remaining, 1)]
        for axes, bands, label in [(top, way.results, None), *later]:
            full = [band for band in bands if band.results >= FEWEST_IN_A_BAND]
            stated, true = [b.mean_probability for b in full], [b.true_share for b in full]
            axes.plot(stated, true, marker="o", markersize=4, label=label, clip_on=not full)
        for axes in (top, bottom):
            axes.fill_between([0, 1], [-0.1, 0.9], [0.1, 1.1], color="0.9")
            axes.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")
        top.set_title(way.way, fontsize=10)
        bottom.set_xlabel("Stated")
    grid[0, 0].set_ylabel("First-round results that are true")
    grid[1, 0].set_ylabel("Searches in which a match remains")
    grid[1, 0].legend(fontsize=8)
    figure.savefig(path)


def delays(model: SiteModel, path: Path) -> None:
    """Draw the learned density of delays on the strongest links."""
    links = model.links()[:_LINKS_DRAWN]
    figure = Figure((12, 7.5), layout="constrained")
    seconds = 10 * np.sinh(np.linspace(-6.6, 6.6, 1500))
    for place, link in enumerate(links, 1):
        axes = figure.add_subplot(3, 4, place)
        for table, label in _CURVES.items():
            axes.plot(seconds, model.density(link.source, link.target, seconds, table), label=label)
        axes.set_xscale("asinh", linear_width=10)
        axes.set_xticks([-1000, -100, 0, 100, 1000], ["-1000", "-100", "0", "100", "1000"], size=8)
        axes.set_yscale("log")
        axes.set_title(f"{link.source} to {link.target}", parse_math=False, fontsize=10)
        if place == 1:
            axes.legend(fontsize=8)
    figure.supxlabel("Delay, s")
    figure.supylabel("Chance per second of that camera and delay")
    figure.savefig(path)


def sweeps(results: Sequence[Result], path: Path) -> None:
    """Draw mTN and mAP against each swept setting."""
    lines: dict[str, dict[str, list[tuple[float, float, float]]]] = defaultdict(dict)
    for result in results:
        if result.trial.swept:
            setting, value = result.trial.swept
            points = lines[setting].setdefault(result.trial.strategy.name, [])
            points.append((value, result.metrics.mTN, result.metrics.mAP or np.nan))
    figure = Figure((max(5, 3.5 * len(lines)), 6), layout="constrained")
    grid = figure.subplots(2, len(lines), squeeze=False)
    for column, (setting, strategies) in zip(grid.T, lines.items(), strict=True):
        for place, (axes, metric) in enumerate(zip(column, ("mTN", "mAP"), strict=True), 1):
            for name, points in strategies.items():
                axes.plot(*np.transpose(points)[[0, place]], marker="o", label=name)
            axes.set(xscale="log", xlabel=setting, ylabel=metric)
            axes.legend()
    figure.savefig(path)


def sheet(dataset: Dataset, model: SiteModel, path: Path) -> None:
    """Draw a few random queries and each strategy's first uploads, green if they are the target.

    The target's sightings on the query's own camera are left out, as they are from mAP.
    """
    queries = np.random.default_rng(0).permutation(dataset.answerable())[:_SHEET_QUERIES].tolist()
    testbed = Testbed(dataset.gallery, dataset.queries, model)
    lines = [(query, strategy) for query in queries for strategy in _SHEET_STRATEGIES]
    figure = Figure((0.85 * (_SHEET_RESULTS + 1), 1.45 * len(lines)))
    figure.subplots_adjust(0.04, 0.005, 0.995, 1 - 0.25 / len(lines), 0.1, 0.3)
    asked, gallery = dataset.query_labels, dataset.gallery_labels
    for line, (query, strategy) in enumerate(lines):
        uploads = testbed.advance(testbed.start(query, strategy=strategy, budget=dataset.budget))
        rows = uploads.rows
        if strategy.splits_beforehand:
            rows = rows[np.argsort(-uploads.scores, kind="stable")]
        matches = dataset.true_matches(query)
        rows = rows[~np.isin(rows, np.setdiff1d(dataset.sightings_of(query), matches))]
        cells = [(dataset.queries, query, "query", "black")] + [
            (
                dataset.gallery,
                row,
                f"{gallery.time[row] - asked.time[query]:+,.0f} s",
                "limegreen" if row in matches else "red",
            )
            for row in rows[:_SHEET_RESULTS].tolist()
        ]
        for place, (table, row, caption, colour) in enumerate(cells, 1):
            axes = figure.add_subplot(
                len(lines), _SHEET_RESULTS + 1, line * (_SHEET_RESULTS + 1) + place
            )
            if image := table["image"][row].as_py():
                axes.imshow(decode_image(image))
            axes.set(xticks=[], yticks=[], ylabel=strategy.name if place == 1 else None)
            axes.set_title(
                f"{table['camera'][row]}\n{caption}", fontsize=7, pad=3, parse_math=False
            )
            axes.spines[:].set(color=colour, linewidth=3)
    figure.savefig(path)
