"""Runs a table's contenders on one case, in turn, and keeps their records."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from . import timing
from .cases import Case, shared_start
from .scoring import Judge, unit_rows
from .suites import Contender, Table
from .task import Array

Record = dict[str, Any]  # "seconds" and other figures, as means over seeds; or a "status" alone
LONGEST_CALL = 900.0


def counts(record: Record) -> bool:
    return "seconds" in record and record.get("converged", 1) == 1


def fastest(records: dict[str, Record], contenders: Sequence[Contender]) -> Record | None:
    finished = [records[c.name] for c in contenders if counts(records.get(c.name, {}))]
    return min(finished, key=lambda record: record["seconds"], default=None)


def write_task(folder: Path, table: Table, case: Case, X: Array, weighted: bool) -> Judge:
    weights = np.random.default_rng(0).integers(1, 10, len(X)).astype(float) if weighted else None
    np.save(folder / "X.npy", X)
    if weights is not None:
        np.save(folder / "weights.npy", weights)
    if table.shared_start:
        rows = unit_rows(X.astype(float)) if table.metric == "cosine" else X
        np.save(folder / "start.npy", shared_start(rows, case.k, weights))
    return Judge(X, weights, table.metric, case.true_centers)


@dataclass
class Runner:
    threads: int
    first_seed: int
    seeds: int | None
    earlier: dict[str, Record] | None  # when given, peers are looked up here and never run
    records: dict[str, Record] = field(default_factory=dict)

    def run(self, table: Table, case: Case, X: Array) -> dict[str, Record]:
        """Each contender's record, by name."""
        weighted = case.weighted and table.takes_weights
        count = (self.seeds or table.seeds) if table.seeds else 1
        first = self.first_seed if table.seeds else 0
        seeds = range(first, first + count)
        conditions = (
            f"{case.name} {X.shape} k={case.k} {table.metric} weighted={weighted} "
            f"shared_start={table.shared_start} threads={self.threads} seeds={seeds}"
        )
        row: dict[str, Record] = {}
        with TemporaryDirectory() as name:
            folder = Path(name)
            stage = cache(lambda: write_task(folder, table, case, X, weighted))

            def measure(contender: Contender, limit: float) -> Record:
                judge = stage()
                outcomes = timing.run(
                    timing.Job(
                        contender.prepare,
                        folder,
                        case.k,
                        case.frame,
                        self.threads,
                        seeds,
                        table.budget,
                        limit,
                        contender.copies,
                        table.mapped,
                    )
                )
                if isinstance(outcomes, str):
                    return {"status": outcomes}
                scores = [
                    {"seconds": o.seconds or 0.0, **judge.score(o, case.k, table.to_convergence)}
                    for o in outcomes
                ]
                return {figure: fmean(score[figure] for score in scores) for figure in scores[0]}

            for contender in dict.fromkeys([*table.peers, *table.yardsticks, *table.ours]):
                key = f"{conditions} | {contender.key}"
                record = self.recall(key, table, contender)
                record = record or measure(contender, self.limit(table, contender, row))
                row[contender.name] = self.records[key] = record
        return row

    def recall(self, key: str, table: Table, contender: Contender) -> Record | None:
        if self.earlier is not None and not contender.is_kmns:
            return self.earlier.get(key, {"status": "skipped: not in the reused file"})
        record = self.records.get(key)  # tables share peers
        return None if record and "status" in record and contender in table.yardsticks else record

    @staticmethod
    def limit(table: Table, contender: Contender, row: dict[str, Record]) -> float:
        best = fastest(row, table.peers)
        if best and table.cut_off and not contender.is_kmns and contender not in table.yardsticks:
            return float(4 * best["seconds"] + 2)
        return LONGEST_CALL
