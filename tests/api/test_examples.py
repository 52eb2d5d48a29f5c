"""Each example runs, and prints what it sets out to show."""

import re
import runpy
import sys
from pathlib import Path

import pytest
from PIL import Image

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    def run_example(name):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name])
        variables = runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out, variables

    return run_example


def test_every_example_has_a_test():
    for script in EXAMPLES.glob("*.py"):
        assert any(name.startswith(f"test_{script.stem}_") for name in globals()), script


def test_demo_separates_setosa(run):
    assert "holds 50 setosa." in run("demo")[0]


def test_from_r_prints_the_numbers_that_r_does(run):
    output, _ = run("from_r")
    assert "total 681.3706 = within 78.8514 + between 602.5192" in output
    assert "sizes [50, 62, 38], iter 2" in output


def test_segments_finds_the_habits_and_places_newcomers(run):
    _, found = run("segments")
    sizes = found["segments"]["customers"]
    assert sorted(sizes) == [500, 1000, 1500]
    assert sizes[found["scores"]["segment"][:2]].tolist() == [500, 1000]
    assert found["scores"]["distance"][2] > 10 * found["scores"]["distance"][:2].max()


def test_palette_repaints_in_sixteen_colours(run, tmp_path):
    assert len(re.findall("#[0-9a-f]{6} ", run("palette")[0])) == 16
    with Image.open(tmp_path / "palette.png") as picture:
        assert len(picture.getcolors()) == 16


def test_codebook_finds_most_neighbours_in_few_cells(run):
    rows = re.findall(r"recall (\d+)%, reading ([\d.]+)%", run("codebook")[0])
    recalls = [int(recall) for recall, _ in rows]
    assert recalls == sorted(recalls)
    assert recalls[-1] >= 95
    assert float(rows[-1][1]) < 10


def test_custom_metric_finds_the_peak_that_spans_midnight(run):
    _, found = run("custom_metric")
    assert sorted(found["result"].centers[:, 0]) == pytest.approx([8, 15, 23.5], abs=0.15)
