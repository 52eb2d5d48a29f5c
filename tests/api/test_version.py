import re
from pathlib import Path

import kmns


def test_version_is_the_one_that_meson_builds():
    build_file = (Path(__file__).parents[2] / "meson.build").read_text()
    assert re.findall(r"\bversion: '([^']+)'", build_file) == [kmns.__version__]
