"""The model file: an .npz without pickle. docs/api.md gives the format."""

import contextlib
import io
import json
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np

from kmns._errors import ModelFileError
from kmns._types import Floats, Names

FORMAT_VERSION = 1


def write_model(path: str | os.PathLike[str], centers: Floats, metric: str, names: Names) -> None:
    """Write a model so that `path` holds either the whole of it or what it held before."""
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
    with open(path, "rb") as file:
        try:
            if not zipfile.is_zipfile(file):
                raise ValueError("it is not a whole .npz archive")
            file.seek(0)
            with np.load(file, allow_pickle=False) as archive:
                version = int(archive["kmns_format"])
                if version == FORMAT_VERSION:
                    description = json.loads(archive["description"].item())
                    return archive["centers"], description["metric"], description["feature_names"]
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
