"""With one column, refine gives the exact optimum."""

import itertools
import re
import runpy
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import kmns
from kmns import _tuning
from kmns._fit.breaks import optimal_centers
from kmns._input.rows import rows_to_fit

COLUMNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "heavy tails": lambda rng, n: rng.standard_cauchy(n),
    "repeats": lambda rng, n: rng.integers(-n // 3, n // 3, n) * 1.0,
    "equally spaced": lambda rng, n: rng.permutation(n) * 1.0,
    "equal groups": lambda rng, n: np.arange(n) // 3 * 10.0 + np.arange(n) % 3,
    "offset": lambda rng, n: 1e11 + rng.normal(size=n),
    "tight groups": lambda rng, n: 1e10 * rng.integers(3, size=n) + rng.normal(size=n),
    "fill values": lambda rng, n: np.append(rng.normal(size=n - 3), [1e37, 1e37, -1e37]),
    "decades": lambda rng, n: rng.choice([-1, 1], n) * 10 ** rng.uniform(-40, 40, n),
    "tiny": lambda rng, n: 1e-135 * rng.normal(size=n),
}
WEIGHTS = {
    "none": lambda rng, n: np.ones(n),
    "counts": lambda rng, n: np.append(1.0, rng.integers(3, size=n - 1)),
    "decades": lambda rng, n: 10 ** rng.uniform(-100, 100, n),
    "two sizes": lambda rng, n: np.append(1e100, rng.choice([1e-100, 1e100], n - 1, p=[0.9, 0.1])),
    "light": lambda rng, n: 1e-100 * rng.uniform(1, 2, n),
}


def least_inertias(x, weights, most, number=float):
    """For k from 1 to `most`, by trying every last cluster. Costs are about a heaviest row."""
    order = [i for i in np.argsort(x) if weights[i] > 0]
    x, w = (np.array([number(v) for v in values[order]]) for values in (x, weights))
    costs = np.full((len(x) + 1, len(x) + 1), np.inf, dtype=x.dtype)
    for i, j in itertools.combinations_with_replacement(range(len(x) + 1), 2):
        costs[i, j] = 0
        if i < j:
            offsets = x[i:j] - x[i + w[i:j].argmax()]
            costs[i, j] = w[i:j] @ (offsets - w[i:j] @ offsets / w[i:j].sum()) ** 2
    least = [costs[0]]
    while len(least) < most:
        least.append(
            np.array([min(least[-1][: j + 1] + costs[: j + 1, j]) for j in range(len(x) + 1)])
        )
    return [totals[-1] for totals in least]


def exact_inertia(x, weights, centers):
    """Of the clusters that the centres attract, about their exact means."""
    centers, clusters = [Fraction(center) for center in centers[:, 0]], {}
    middles = np.array([(low + high) / 2 for low, high in itertools.pairwise(centers)])
    for value, weight in zip(map(Fraction, x), map(Fraction, weights), strict=True):
        sums = clusters.setdefault(middles.searchsorted(value), np.zeros(3, object))
        sums += [weight, weight * value, weight * value**2]
    return sum(
        squares - total**2 / weight for weight, total, squares in clusters.values() if weight
    )


def centers_of(x, weights, k):
    return optimal_centers(rows_to_fit(x, None if (weights == 1).all() else weights), k)


@pytest.fixture
def cells(monkeypatch):
    """Call it with the cells of the first round, so that few values take many rounds, or none."""

    def set_cells(count):
        monkeypatch.setattr(_tuning, "FEWEST_CELLS", count)
        monkeypatch.setattr(_tuning, "CELLS_PER_CLUSTER", 3)
        monkeypatch.setattr(_tuning, "ROUND_COST_IN_CELLS", 1)

    return set_cells


@pytest.mark.parametrize("weighting", WEIGHTS)
@pytest.mark.parametrize("column", COLUMNS)
def test_every_k_has_the_least_inertia_in_exact_fractions(column, weighting, cells):
    rng, n = np.random.default_rng(0), 14
    x, weights = COLUMNS[column](rng, n), WEIGHTS[weighting](rng, n)
    cells(2)
    for k, least in enumerate(least_inertias(x, weights, n, Fraction), start=1):
        centers = centers_of(x, weights, k)
        assert centers.shape == (k, 1)
        assert len(np.unique(centers)) == min(k, len(np.unique(x[weights > 0])))
        assert (np.diff(centers[:, 0]) >= 0).all()
        assert exact_inertia(x, weights, centers) <= least * (1 + Fraction(1, 10**13))


@pytest.mark.parametrize("weighting", ["none", "counts", "decades", "two sizes"])
@pytest.mark.parametrize("column", COLUMNS)
def test_cells_never_rule_out_the_optimum(column, weighting, cells):
    rng, n = np.random.default_rng(1), 1500
    x, weights = COLUMNS[column](rng, n), WEIGHTS[weighting](rng, n)
    for k in [2, 5, 23]:
        cells(n)
        outright = centers_of(x, weights, k)
        cells(2)
        if not np.array_equal(centers := centers_of(x, weights, k), outright):  # As in a tie
            ratio = exact_inertia(x, weights, centers) / exact_inertia(x, weights, outright)
            assert abs(ratio - 1) < 1e-13


@pytest.mark.parametrize("column", ["normal", "heavy tails", "repeats", "fill values"])
def test_refine_has_the_least_inertia_and_rising_centres(column):
    rng = np.random.default_rng(2)
    x, weights = COLUMNS[column](rng, 150), WEIGHTS["counts"](rng, 150)
    for k, least in enumerate(least_inertias(x, weights, 40), start=1):
        result = kmns.kmeans(x, k, weights=weights, refine=True)
        assert result.inertia == pytest.approx(least, rel=1e-12)
        assert (np.diff(result.centers[:, 0]) > 0).all()


@pytest.mark.parametrize(("n", "k"), [(100_000, 7), (100_000, 64), (5000, 1700), (5000, 4999)])
def test_equally_spaced_values_fall_into_runs_of_nearly_equal_length(n, k):
    sizes = kmns.kmeans(np.arange(n), k, refine=True).sizes
    assert set(sizes) == {n // k, n // k + 1}


@pytest.mark.parametrize("weighted", [False, True])
def test_bits_depend_on_neither_precision_nor_pauses_nor_threads(weighted, force):
    rng = np.random.default_rng(3)
    x = rng.normal(size=30_000).round(3).astype(np.float32)
    weights = rng.random(len(x)) if weighted else None
    expected = optimal_centers(rows_to_fit(x.astype(float), weights, threads=1), 9)
    force(steps=1)
    assert optimal_centers(rows_to_fit(x, weights, threads=2), 9).tobytes() == expected.tobytes()


def test_spare_centres_repeat_the_last():
    centers = centers_of(np.array([5.0, 1, 5, 9, 1]), np.array([1.0, 1, 1, 0, 1]), 4)
    assert centers[:, 0].tolist() == [1, 5, 5, 5]


def test_centres_rise_even_with_too_few_distinct_rows():
    with pytest.warns(kmns.FewDistinctRowsWarning):
        result = kmns.kmeans([5, 1, 5, 9, 1], 5, refine=True)
    assert (np.diff(result.centers[:, 0]) >= 0).all()
    assert result.centers[result.labels, 0].tolist() == [5, 1, 5, 9, 1]


def test_map_legend_prints_rising_classes_that_hold_every_district(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "map_legend.py"))
    output = capsys.readouterr().out.replace(",", "")
    classes = np.array(re.findall(r"(\d+) to +(\d+) .*\((\d+) districts", output), int)
    assert classes.shape == (5, 3)
    assert (np.diff(classes[:, :2].ravel()) >= 0).all()
    assert classes[:, 2].sum() == 400
