"""Saving and loading a `Model`."""

import contextlib
import io
import json
import os
import pickle
import resource
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.isolation import isolated
from support.probes import traced_peak
from support.workloads import every_metric, noise

import kmns

# Written by kmns 0.1.0. Never write it again: every later release must open these very bytes.
VERSION_1 = Path(__file__).parents[1] / "data" / "model-v1.npz"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.npz"


def contents(model):
    return model.centers.tolist(), model.metric, model.feature_names


def write_version_1_with(path, **changes):
    with np.load(VERSION_1) as archive:
        np.savez(path, **(dict(archive) | changes))


@every_metric
@pytest.mark.parametrize("names", [None, ["größe", "a, 'b'", ""]])
def test_model_comes_back_unchanged(names, metric, path):
    model = kmns.Model(noise(50, 3), metric, names)
    model.save(path)
    assert contents(kmns.Model.load(path)) == contents(model)
    assert contents(pickle.loads(pickle.dumps(model))) == contents(model)


def test_file_is_a_small_npz_without_pickle(path):
    X = noise(5000, 3)
    result = kmns.kmeans(X, 4, rng=0)
    result.model.save(path)
    assert path.stat().st_size < 2000
    with np.load(path, allow_pickle=False) as archive:
        assert_array_equal(dict(archive)["centers"], result.centers)
    assert_array_equal(kmns.Model.load(path).predict(X), result.labels)


def test_path_is_used_as_given_and_replaced(tmp_path):
    path = tmp_path / "segments"
    for center in 1, 2:
        kmns.Model([center]).save(str(path))
    assert list(tmp_path.iterdir()) == [path]
    assert kmns.Model.load(str(path)).centers.tolist() == [[2]]


def test_version_1_file_still_opens():
    model = kmns.Model.load(VERSION_1)
    assert contents(model) == ([[0.1, -2], [3, 4.5], [1e9, 0]], "manhattan", ("width", "height"))
    assert model.predict([[3, 3], [0, 0]]).tolist() == [1, 0]


def test_newer_file_asks_for_an_upgrade(path):
    write_version_1_with(path, kmns_format=999)
    with pytest.raises(kmns.ModelFileError, match=r"999.*[Uu]pgrade"):
        kmns.Model.load(path)


def test_truncated_file_is_refused(path):
    whole = VERSION_1.read_bytes()
    for length in range(0, len(whole), 13):
        path.write_bytes(whole[:length])
        with pytest.raises(kmns.ModelFileError, match=path.name):
            kmns.Model.load(path)


def test_changed_byte_never_gives_another_model(path):
    whole, expected = VERSION_1.read_bytes(), contents(kmns.Model.load(VERSION_1))
    for place in range(0, len(whole), 3):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x11]) + whole[place + 1 :])
        with contextlib.suppress(kmns.ModelFileError):
            assert contents(kmns.Model.load(path)) == expected


FOREIGN = {
    "text": lambda path: path.write_text("1,2\n3,4\n"),
    "pickle": lambda path: path.write_bytes(pickle.dumps(kmns.Model([1, 2]))),
    "other-npz": lambda path: np.savez(path, centers=np.eye(2)),
    "pickled-centres": lambda path: write_version_1_with(path, centers=np.eye(2, dtype=object)),
    "nan-centres": lambda path: write_version_1_with(path, centers=np.full((3, 2), np.nan)),
    "centres-wider-than-names": lambda path: write_version_1_with(path, centers=np.eye(3)),
    "no-metric": lambda path: write_version_1_with(path, description="{}"),
    "numbers-for-names": lambda path: write_version_1_with(
        path, description=json.dumps({"metric": "cosine", "feature_names": [1, 2]})
    ),
    "text-for-version": lambda path: write_version_1_with(path, kmns_format="1"),
}


@pytest.mark.parametrize("write", FOREIGN.values(), ids=FOREIGN)
def test_foreign_file_is_refused(write, path):
    write(path)
    with pytest.raises(kmns.ModelFileError, match=path.name):
        kmns.Model.load(path)


def npy(descr, shape, data_bytes=0):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": descr, "fortran_order": False, "shape": shape}
    )
    return header.getvalue() + bytes(data_bytes)


def write_with_member(path, name, content, compression, declared_size=None):
    with zipfile.ZipFile(VERSION_1) as good, zipfile.ZipFile(path, "w", compression) as archive:
        for member in good.namelist():
            archive.writestr(member, content if member == f"{name}.npy" else good.read(member))
        if declared_size:
            archive.getinfo(f"{name}.npy").file_size = declared_size


def assert_refused_unread(path):
    def load():
        with pytest.raises(kmns.ModelFileError, match=path.name):
            kmns.Model.load(path)

    kmns.Model.load(VERSION_1)  # Imports take memory too
    assert traced_peak(load) < 1 << 20


BIG = 1 << 23
every_member = pytest.mark.parametrize("name", ["kmns_format", "description", "centers"])


@every_member
@pytest.mark.parametrize(
    "header",
    [
        ("<U0", (10**9, 10)),
        ("|V0", (10**9, 10)),
        ("<f8", (10**9, 0)),
        ("<f8", (10**6, 2), 48),
        ("<f8", (-3, -2), 48),
        ("(1000000,)<f8", (3, 2), 48),
        ("<U100000000", (), 48),
        ("|i1", (3, 2), 6),
        ("|i1", (BIG // 2, 2), BIG),
        ("<f8", (BIG // 16, 2), BIG),
        ("<i8", (), BIG),
        (f"<U{BIG // 4}", (), BIG),
    ],
    ids=str,
)
def test_array_of_wrong_type_shape_or_size_is_refused_unread(header, name, path):
    write_with_member(path, name, npy(*header), zipfile.ZIP_DEFLATED)
    assert_refused_unread(path)


@every_member
@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
@pytest.mark.parametrize("start", [npy("<f8", (3, 2)), b"\x93NUMPY\2\0\xff\xff\xff\x7f"], ids=len)
def test_array_that_hides_its_size_is_refused_unread(start, compression, name, path):
    write_with_member(path, name, start + bytes(BIG), compression, declared_size=10_000)
    assert_refused_unread(path)


def test_large_model_with_long_names_opens(path):
    model = kmns.Model(np.zeros((600, 1000)), feature_names=[f"{j:2000}" for j in range(1000)])
    model.save(path)
    assert contents(kmns.Model.load(path)) == contents(model)


def test_compressed_copy_in_another_byte_order_and_layout_opens(path):
    with np.load(VERSION_1) as archive:
        centers = archive["centers"].astype(">f8", order="F")
        np.savez_compressed(path, **(dict(archive) | {"centers": centers}))
    assert contents(kmns.Model.load(path)) == contents(kmns.Model.load(VERSION_1))


def write_read_only(path):
    path.write_bytes(VERSION_1.read_bytes())
    path.chmod(0o444)


@pytest.mark.parametrize("through_a_link", [False, True])
@pytest.mark.parametrize(
    ("make", "kind", "message"),
    [
        (write_read_only, PermissionError, "read-only"),
        (os.mkfifo, OSError, "regular file"),
        (os.mkdir, IsADirectoryError, "regular file"),
    ],
)
def test_save_leaves_alone_what_it_may_not_replace(make, kind, message, through_a_link, path):
    target = path.with_name("target") if through_a_link else path
    make(target)
    if through_a_link:
        path.symlink_to(target)
    before = target.stat()
    with pytest.raises(kind, match=f"{message}.*{path.name}"):
        kmns.Model([1]).save(path)
    assert target.stat() == before
    assert set(path.parent.iterdir()) == {path, target}


def test_load_does_not_wait_on_a_pipe(path):
    os.mkfifo(path)
    with pytest.raises(OSError, match=f"regular file.*{path.name}"):
        kmns.Model.load(path)


def test_missing_file_or_folder_is_named(tmp_path):
    path = tmp_path / "absent" / "model.npz"
    for action in kmns.Model.load, kmns.Model([1]).save:
        with pytest.raises(FileNotFoundError, match=path.name):
            action(path)


def test_file_in_place_of_a_folder_is_named(path):
    path.touch()
    with pytest.raises(NotADirectoryError, match="segments"):
        kmns.Model([1]).save(path / "segments")


def save_to_a_full_disk(path):
    model = kmns.Model(noise(1000, 100))
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
    with pytest.raises(OSError, match=path.name):
        model.save(path)


def test_failed_save_leaves_the_old_file_whole(path):
    path.write_bytes(VERSION_1.read_bytes())
    isolated(save_to_a_full_disk, path)
    assert path.read_bytes() == VERSION_1.read_bytes()
    assert list(path.parent.iterdir()) == [path]


def test_custom_metric_cannot_be_saved(path):
    metric = SimpleNamespace(costs=np.inner, center=np.average)
    with pytest.raises(kmns.InputError, match="metric"):
        kmns.Model([1, 2], metric).save(path)
    assert not path.exists()
