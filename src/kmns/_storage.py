"""The model file: an .npz without pickle. docs/api.md gives the format."""

import contextlib
import errno
import io
import json
import math
import os
import shutil
import stat
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from kmns._errors import ModelFileError
from kmns._types import Floats, Names

FORMAT_VERSION = 1

#: Each array's type and number of dimensions.
_LAYOUT: dict[str, tuple[type[np.generic], int]] = {
    "kmns_format": (np.integer, 0),
    "description": (np.str_, 0),
    "centers": (np.float64, 2),
}
# `write_model` does not compress, but other writers of the format may. An array may then be so
# many times the size of the file, or else so many bytes.
_MOST_INFLATION, _HARMLESS_BYTES = 20, 1 << 22


def write_model(path: str | os.PathLike[str], centers: Floats, metric: str, names: Names) -> None:
    """Write a model so that `path` holds either the whole of it or what it held before."""
    _check_replaceable(path)
    target = Path(path).resolve()  # Replace what a link points to, not the link
    draft = target.with_name(f".kmns-{os.urandom(8).hex()}.tmp")
    # JSON, because NumPy's strings drop trailing NULs from names.
    description = json.dumps({"metric": metric, "feature_names": names})
    # In memory first: after a failed write, NumPy 2.0 leaves its archive open, which later prints.
    archive = io.BytesIO()
    np.savez(archive, kmns_format=FORMAT_VERSION, centers=centers, description=description)
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(archive.getbuffer())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        error.filename = os.fspath(path)
        raise
    finally:
        with contextlib.suppress(OSError):  # Whatever kept it from being made is the error to show
            draft.unlink()


def read_model(path: str | os.PathLike[str]) -> tuple[Floats, str, Names]:
    """Return a file's centres, metric and feature names."""
    status = os.stat(path)
    _check_regular(path, status.st_mode)
    most_bytes = max(_MOST_INFLATION * status.st_size, _HARMLESS_BYTES)
    with open(path, "rb") as file:
        try:
            if not zipfile.is_zipfile(file):
                raise ValueError("it is not a whole .npz archive")
            with zipfile.ZipFile(file) as archive:
                version = int(_read_array(archive, "kmns_format", most_bytes))
                if version == FORMAT_VERSION:
                    metric, names = _parse(_read_array(archive, "description", most_bytes).item())
                    return _read_array(archive, "centers", most_bytes), metric, names
        except Exception as error:  # zipfile, zlib and NumPy each fail in their own ways
            raise unreadable(path, error) from error
    raise ModelFileError(
        f"{os.fspath(path)} has format version {version}, but this kmns reads version "
        f"{FORMAT_VERSION}. Upgrade kmns to open a newer file."
    )


def unreadable(path: str | os.PathLike[str], cause: Exception) -> ModelFileError:
    """Build the error for a file whose content is not a model."""
    return ModelFileError(
        f"{os.fspath(path)} is damaged or is not a kmns model ({cause}). Pass a file that "
        "Model.save wrote."
    )


def _check_replaceable(path: str | os.PathLike[str]) -> None:
    """Renaming over a file ignores its kind and its permissions, so ask about them first."""
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        return
    _check_regular(path, mode)
    if not (mode & stat.S_IWUSR and os.access(path, os.W_OK)):  # Root has access to any mode
        advice = "The file is read-only. Make it writable, or save under another name"
        raise PermissionError(errno.EACCES, advice, os.fspath(path))


def _check_regular(path: str | os.PathLike[str], mode: int) -> None:
    if not stat.S_ISREG(mode):
        code = errno.EISDIR if stat.S_ISDIR(mode) else errno.EINVAL
        advice = "A model needs a regular file, not a folder, pipe, socket or device"
        raise OSError(code, advice, os.fspath(path))


def _read_array(archive: zipfile.ZipFile, name: str, most_bytes: int) -> np.ndarray[Any, Any]:
    """Read an array, once its size, type and shape show that this is safe."""
    entry = archive.getinfo(f"{name}.npy")
    # zipfile inflates the other methods without limit, whatever size the entry declares.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is compressed in a way that NumPy does not write")
    if entry.file_size > most_bytes:
        raise ValueError(f"{name} would take {entry.file_size:,} bytes, far more than the file")
    with archive.open(entry) as member:
        if np.lib.format.read_magic(member) != (1, 0):  # Later headers can be 4 GB long
            raise ValueError(f"{name} is not in version 1.0 of the .npy format")
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        kind, dimensions = _LAYOUT[name]
        if not np.issubdtype(dtype, kind) or len(shape) != dimensions or min(shape, default=1) < 1:
            raise ValueError(f"{name} has type {dtype!s:.60} and shape {shape}")
        if member.tell() + math.prod(shape) * dtype.itemsize != entry.file_size:
            raise ValueError(f"{name} has shape {shape}, but {entry.file_size:,} bytes")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)


def _parse(description: str) -> tuple[str, Names]:
    match json.loads(description):
        case {"metric": str(metric), "feature_names": None}:
            return metric, None
        case {"metric": str(metric), "feature_names": list(names)} if set(map(type, names)) == {
            str
        }:
            return metric, tuple(names)
    raise ValueError("description does not give metric and feature_names")
