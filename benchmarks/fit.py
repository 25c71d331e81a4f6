"""The time and memory of `fit` at 100 and at 1,000 cameras, with the same traffic at each."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import psutil

from benchmarks.report import Row, print_rows
from benchmarks.scenario import one_day
from benchmarks.stock import Stock

SMALL, LARGE = 100, 1000


def measure(cameras: int) -> tuple[float, float, float, float]:
    """Return seconds, MiB at the peak, MiB more than the imports took, and the model's MiB."""
    from crosscam.fitting.fit import fit

    imports = psutil.Process().memory_info().rss / 2**20
    stock = Stock(one_day(cameras))
    train = stock.dataset.train
    began = time.perf_counter()
    model = fit(train)
    elapsed = time.perf_counter() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    stock.keep(model)
    return elapsed, peak, peak - imports, len(model.to_bytes()) / 2**20


def main() -> None:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        small, large = fresh.map(measure, (SMALL, LARGE))
    measures = ("Seconds", "Peak MiB", "Peak MiB, less the imports'", "The model's file, MiB")
    rows = (
        Row(measure, ours, f"{SMALL} cameras", theirs, ("<=", 15))
        for measure, ours, theirs in zip(measures, large, small, strict=True)
    )
    print_rows(f"`fit` on a day of {LARGE:,} cameras", rows)


if __name__ == "__main__":
    main()
