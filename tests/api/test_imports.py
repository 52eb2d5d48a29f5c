"""Importing kmns loads only NumPy, and each extra is needed only where it is used."""

import subprocess
import sys

import pytest

import kmns


def output_of(code):
    child = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert child.returncode == 0, child.stderr
    return child.stdout.strip()


def test_import_and_fit_load_no_package_but_numpy():
    code = """
import sys
before = set(sys.modules)
import kmns
kmns.kmeans([[1], [2], [9]], 2).predict([[3]])
loaded = {name.split(".")[0] for name in sys.modules.keys() - before}
# NumPy's random module registers Cython's helpers, which have no file.
files = {name for name in loaded if getattr(sys.modules[name], "__file__", None)}
print(*sorted(files - sys.stdlib_module_names))
"""
    assert output_of(code) == "kmns numpy"


@pytest.mark.parametrize(
    ("extra", "package", "use"),
    [
        ("sklearn", "sklearn", "kmns.sklearn"),
        ("sklearn", "sklearn", "from kmns.sklearn import KMeans"),
        ("plot", "matplotlib", "kmns.plot"),
        ("dask", "dask", "kmns.dask"),
        ("progress", "tqdm", "kmns.kmeans([1, 2, 9], 2, progress=True)"),
    ],
)
def test_missing_extra_says_how_to_install_it(extra, package, use):
    code = f"""
import sys
sys.modules[{package!r}] = None
import kmns
try:
    {use}
except ImportError as error:
    print(isinstance(error, kmns.KmnsError), error)
"""
    message = output_of(code)
    assert message.startswith("True")
    assert f'pip install ".[{extra}]"' in message


def test_submodule_loads_on_first_use():
    code = "import sys, kmns; print(kmns.plot.clusters.__module__, 'sklearn' in sys.modules)"
    assert output_of(code) == "kmns.plot False"


def test_misspelt_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="module 'kmns' has no attribute 'plots'"):
        _ = kmns.plots
