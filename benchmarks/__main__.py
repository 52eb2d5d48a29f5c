"""Time kmns beside other k-means libraries, each in its own process. Keep the machine idle.

A time is the best of several calls; where seeds matter, times and inertias are means over seeds.
A ratio is the other's time over that of kmns.
"""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from . import drawn, report
from .cases import Case
from .runner import Runner
from .suites import HEADLINE, SUITES, Table
from .task import Skip


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    suites = f"any of {', '.join(SUITES)} (default: {' '.join(HEADLINE)})"
    add("suites", nargs="*", metavar="SUITE", default=HEADLINE, help=suites)
    add("--only", metavar="SUBSTRING", default="", help="run the cases whose name has this")
    add("--threads", metavar="N", type=positive, help="for every library (default: all cores)")
    add("--seed", metavar="S", type=int, default=0, help="for drawn cases and seeded calls")
    add("--seeds", metavar="N", type=positive, help="how many seeds a seeded call is run with")
    add("--drawn", metavar="N", type=positive, help="run N drawn cases, not the fixed ones")
    add("--sets", metavar="FOLDER", type=Path, help="NAME.data.gz and NAME.labels0.gz, for quality")
    add("--json", metavar="FILE", type=Path, help="save the figures")
    add("--reuse", metavar="FILE", type=Path, help="take peers' figures from a --json file")
    options = parser.parse_args()
    if unknown := [name for name in options.suites if name not in SUITES]:
        parser.error(f"no suite is called {unknown[0]}; choose {suites}")
    if options.reuse and not options.reuse.is_file():
        parser.error(f"{options.reuse} does not exist; write it with --json first")
    if options.sets and not any(options.sets.glob("*.data.gz")):
        parser.error(f"{options.sets} holds no NAME.data.gz files")
    return options


def set_environment(threads: int | None) -> None:
    """For the contenders' processes, which inherit it."""
    for name in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":  # these would slow the peers' BLAS
        os.environ.pop(name, None)
    if threads:
        for name in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS":
            os.environ[name] = str(threads)


def choose_cases(table: Table, options: argparse.Namespace) -> Sequence[Case]:
    if table.labelled:
        paths = sorted(options.sets.glob("*.data.gz")) if options.sets else []
        generated = [drawn.drawn_labelled(options.seed, i) for i in range(options.drawn or 10)]
        return [*map(drawn.read_labelled, paths), *generated]
    if options.drawn:
        return [drawn.drawn_case(options.seed, i) for i in range(options.drawn)]
    return table.cases


def run_table(table: Table, runner: Runner, options: argparse.Namespace) -> None:
    print(f"\n== {table.title}" + (" (peers' figures reused)" if options.reuse else ""))
    rows = {}
    for case in choose_cases(table, options):
        if options.only not in case.name:
            continue
        try:
            X = case.load()
            if table.metric == "cosine" and not (has_direction := X.any(axis=1)).all():
                X = X[has_direction]
            aside = "" if case.in_mean else " (outside the mean)"
            print(f"\n{case.name}: {len(X):,} x {X.shape[1]} {X.dtype}, k = {case.k}{aside}")
            row = runner.run(table, case, X)
        except (ImportError, Skip) as reason:
            print(f"\n{case.name} skipped: {reason}")
            continue
        report.print_row(table, row)
        if case.in_mean:
            rows[case.name] = row
        if options.json:  # after each case, so that an interrupted run keeps its figures
            options.json.write_text(json.dumps((runner.earlier or {}) | runner.records, indent=1))
    report.print_summary(table, rows)


def main() -> int:
    options = parse_arguments()
    set_environment(options.threads)
    cores = os.process_cpu_count() or 1
    threads = options.threads or int(os.environ.get("OMP_NUM_THREADS") or cores)
    earlier = json.loads(options.reuse.read_text()) if options.reuse else None
    runner = Runner(threads, options.seed, options.seeds, earlier)
    print(f"Threads: {threads}. Seed: {options.seed}. KMNS_CPU: {os.getenv('KMNS_CPU', 'unset')}.")
    if options.reuse:
        print(f"Not side by side: only kmns is timed; peers' figures come from {options.reuse}.")
    for name in options.suites:
        for table in SUITES[name]:
            run_table(table, runner, options)
    if not runner.records:
        print("No case was run.", file=sys.stderr)
    return 0 if runner.records else 1


if __name__ == "__main__":
    sys.exit(main())
