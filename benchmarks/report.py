"""Prints records as text. A ratio is the other's time over ours, so above 1 is a win."""

from statistics import geometric_mean

from .runner import Record, counts, fastest
from .suites import Table

Row = dict[str, Record]


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "us")
    return f"{seconds * scale:.4g} {unit}"


def comparisons(table: Table, row: Row, name: str) -> dict[str, tuple[float, float | None]]:
    """Ratios of time and of inertia (ours over theirs), by whom `name` is compared with."""
    best = table.peers[0].name if len(table.peers) == 1 else "fastest peer"
    others = {best: fastest(row, table.peers)} | {c.name: row[c.name] for c in table.yardsticks}
    own = row[name]
    return {
        label: (
            other["seconds"] / own["seconds"],
            own["inertia"] / other["inertia"]
            if own.get("inertia") and other.get("inertia")
            else None,
        )
        for label, other in others.items()
        if other and counts(other) and counts(own)
    }


def describe(table: Table, row: Row, name: str) -> str:
    record = row[name]
    if "status" in record:
        return str(record["status"])
    notes = [f"inertia {record['inertia']:<13.8g}"] if "inertia" in record else []
    plain = [figure for figure in record if figure not in ("seconds", "inertia", "converged")]
    notes += [f"{figure} {record[figure]:.4g}" for figure in plain]
    if not counts(record):
        notes.append("not converged")
    if len(table.peers) > 1 and record is fastest(row, table.peers):
        notes.append("fastest peer")
    if name in (contender.name for contender in table.ours):
        ratios = comparisons(table, row, name)
        notes += [f"{speed:.2f}x {label}" for label, (speed, _) in ratios.items()]
        if table.serial_share and name == table.ours[0].name:  # Amdahl's law for two threads
            notes += [f"serial share {2 / speed - 1:.0%}" for speed, _ in ratios.values()]
    return f"{duration(record['seconds']):>9}  " + "  ".join(notes)


def print_row(table: Table, row: Row) -> None:
    for name in row:
        print(f"  {name:<24}{describe(table, row, name)}".rstrip(), flush=True)


def print_summary(table: Table, rows: dict[str, Row]) -> None:
    print()
    for name in (contender.name for contender in table.ours):
        by_case = {case: comparisons(table, row, name) for case, row in rows.items()}
        for label in dict.fromkeys(label for ratios in by_case.values() for label in ratios):
            pairs = {case: ratios[label] for case, ratios in by_case.items() if label in ratios}
            worst = min(pairs, key=lambda case: pairs[case][0])
            inertias = [inertia for _, inertia in pairs.values() if inertia]
            print(
                f"{name} against {label}, {len(pairs)} of {len(rows)} cases: "
                f"geometric mean {geometric_mean(speed for speed, _ in pairs.values()):.2f}x, "
                f"worst {pairs[worst][0]:.2f}x ({worst})"
                + (f", inertia {geometric_mean(inertias) - 1:+.3%}" if inertias else "")
            )
