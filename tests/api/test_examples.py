"""Each example runs, and prints what it sets out to show."""

import importlib.util
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    def run_example(name, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, *arguments])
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


def recalls_in(output, library):
    return [float(recall) for recall in re.findall(rf"{library} ([\d.]+)%", output)]


def test_vector_index_finds_as_many_neighbours_as_faiss(run):
    output, _ = run("vector_index")
    recalls = recalls_in(output, "kmns")
    assert recalls == sorted(recalls)
    assert recalls[0] < 90 < recalls[-1]
    if importlib.util.find_spec("faiss"):
        assert recalls == pytest.approx(recalls_in(output, "faiss"), abs=6)


def test_vector_index_reads_a_file_and_needs_no_faiss(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "faiss", None)
    np.save(tmp_path / "own.npy", np.random.default_rng(0).random((1500, 24)).astype(np.float16))
    output, _ = run("vector_index", "own.npy")
    assert "faiss" not in output
    assert recalls_in(output, "kmns")[-1] > 50


def test_custom_metric_finds_the_peak_that_spans_midnight(run):
    _, found = run("custom_metric")
    assert sorted(found["result"].centers[:, 0]) == pytest.approx([8, 15, 23.5], abs=0.15)


def test_map_legend_prints_five_classes(run):
    assert run("map_legend")[0].count("districts)") == 5


def test_topics_tells_bread_from_stars_and_football(run):
    output, found = run("topics")
    assert [len(set(labels)) for labels in found["result"].labels.reshape(3, 5)] == [1, 1, 1]
    assert re.search("5 documents: .*dough", output)


def test_topics_reads_a_folder_and_skips_empty_documents(run, tmp_path):
    for number, text in enumerate(["red wine", "white wine", "", "fast car", "old car"]):
        (tmp_path / f"{number}.txt").write_text(text)
    assert run("topics", ".", "2")[0].count("2 documents") == 2
