"""Draw the ratios of a saved run: python -m benchmarks.chart FIGURES.json... CHART.png"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from .cases import WORKLOADS
from .runner import Record, fastest
from .suites import SUITES

DRAWN = ("lloyd", "as136", "default", "predict", "nearest", "transform")


def ratios(records: dict[str, Record], suite: str) -> dict[str, float]:
    """The fastest peer's time over that of kmns, for each workload that has both."""
    table = SUITES[suite][0]
    contenders = {contender.key: contender for contender in (*table.peers, table.ours[0])}
    by_case: dict[str, dict[str, Record]] = defaultdict(dict)
    for key, record in records.items():
        conditions, contender = key.split(" | ")
        same_work = f"{table.metric} weighted=False shared_start={table.shared_start}"
        if contender in contenders and same_work in conditions:
            by_case[conditions.split()[0]][contenders[contender].name] = record
    return {
        case: peer["seconds"] / ours["seconds"]
        for case, row in by_case.items()
        if (peer := fastest(row, table.peers)) and (ours := fastest(row, table.ours[:1]))
    }


def main(*figures: str, chart: str) -> None:
    records: dict[str, Record] = {}
    for path in figures:
        records |= json.loads(Path(path).read_text())
    by_suite = [ratios(records, suite) for suite in DRAWN]
    names = [case.name for case in WORKLOADS if case.in_mean]

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    axes = figure.subplots()
    for place, name in enumerate(names):
        heights = np.array([found.get(name, np.nan) for found in by_suite])
        axes.bar(np.arange(len(DRAWN)) + (place - 2.5) / 7, heights - 1, 1 / 7, 1, label=name)
    axes.axhline(1, color="black", linewidth=0.8)
    axes.set(yscale="log", ylabel="Times as fast as the fastest peer")
    axes.set_yticks([0.25, 0.5, 1, 2, 4, 8, 16], ["1/4", "1/2", "1", "2", "4", "8", "16"])
    axes.set_xticks(range(len(DRAWN)), DRAWN)
    axes.minorticks_off()
    axes.legend(ncols=2, frameon=False)
    figure.savefig(chart, dpi=100)


if __name__ == "__main__":
    main(*sys.argv[1:-1], chart=sys.argv[-1])
