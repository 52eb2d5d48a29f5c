"""Guarantee 1, against results recorded from R 4.2 by data/record_r_results.R."""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose
from support.workloads import every_hartigan_wong

RECORDS = json.loads((Path(__file__).parents[1] / "data" / "r_results.json").read_text())


@every_hartigan_wong
@pytest.mark.parametrize("name", RECORDS)
def test_result_is_that_of_r(name, hartigan_wong):
    record = RECORDS[name]
    result = hartigan_wong(record["X"], record["start"])
    assert result.labels.tolist() == record["labels"]
    assert result.n_iter == record["n_iter"]
    for field in "centers", "cluster_inertia", "between_ss", "total_ss":
        assert_allclose(getattr(result, field), record[field], rtol=1e-12, atol=1e-14)
