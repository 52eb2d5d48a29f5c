"""A user's script passes mypy --strict, and its mistakes do not."""

import subprocess
import sys
from importlib.resources import files
from pathlib import Path

# --strict reports an ignore that is not needed, so each one asserts that mypy finds that mistake.
SCRIPT = """
from typing import assert_type

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

import kmns
from kmns.sklearn import XMeans

Floats = NDArray[np.float64]


class Squares:
    def costs(self, X: Floats, centers: Floats) -> Floats:
        return np.zeros((len(X), len(centers)))

    def center(self, X: Floats, weights: Floats) -> Floats:
        return np.asarray(weights @ X, np.float64)


def stop(record: kmns.Progress) -> bool:
    return record.iteration > 5


X = np.zeros((9, 2))
result = kmns.kmeans(X, 3, metric=Squares(), refine=True, progress=stop, rng=0)
kmns.kmeans(X, 3, refine=2000)
assert_type(result.labels, NDArray[np.int32])
assert_type(result.model.nearest(X, 2), tuple[NDArray[np.int32], Floats])
assert_type(kmns.as136([0, 4, 7], [2, 7]).inertia, float)
assert_type(kmns.reference.as136(X, X[:2]).bic("per-cluster"), float)
assert_type(kmns.xmeans(X).bic_by_k, dict[int, float])
assert_type(kmns.Model.load("model.npz").transform(X), Floats)
kmns.Model.load("model.npz").transform(X, "float32", threads=2)
assert_type(kmns.sweep(X, range(1, 4), n_init=2).models[0], kmns.Model)
assert_type(kmns.plot.clusters(X, result), Axes)
assert_type(kmns.plot.sweep(kmns.sweep(X, [2]))[0], Axes)
assert_type(kmns.sklearn.KMeans(3, algorithm="elkan").fit(X).result_, kmns.Result)
assert_type(XMeans(k_max=5).fit(X).n_clusters_, int)
print(kmns.build_info()["cpu"])

kmns.kmean(X, 3)  # type: ignore[attr-defined]
kmns.plot.cluster(X, result)  # type: ignore[attr-defined]
kmns.kmeans(X, 3, refine=0.5)  # type: ignore[arg-type]
kmns.kmeans(X, 3, algorithm="loyd")  # type: ignore[arg-type]
kmns.sklearn.KMeans(k=3)  # type: ignore[call-arg]
result.n_iter = 0  # type: ignore[misc]
"""


def test_package_is_marked_as_typed():
    assert files("kmns").joinpath("py.typed").is_file()


def test_script_passes_strict_mypy(tmp_path, monkeypatch, pytestconfig):
    (tmp_path / "script.py").write_text(SCRIPT)
    # mypy cannot see through an editable install. As for any installed package, it follows
    # imports into kmns without reporting on them.
    monkeypatch.setenv("MYPYPATH", str(Path(__file__).parents[2] / "src"))
    options = ["--strict", "--follow-imports=silent"]
    options.append(f"--cache-dir={pytestconfig.rootpath / '.mypy_cache' / 'user-script'}")
    child = subprocess.run(
        [sys.executable, "-m", "mypy", *options, "script.py"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert child.returncode == 0, child.stdout + child.stderr
