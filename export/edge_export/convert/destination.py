"""Writing a bundle's folder without losing anything that is in it."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from edge_export.models.checkpoint import KINDS
from spatial_edge.cli.offline import writing_to
from spatial_edge.errors import UserError
from spatial_edge.inference.bundle import FORMATS, NETWORKS
from spatial_edge.inference.manifest import NAME, Manifest


def check_destination(out: Path) -> None:
    """Before the slow work: `out` can be written, and no manifest of another kind is lost."""
    with writing_to(out):
        nearest = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
        tempfile.TemporaryDirectory(dir=nearest).cleanup()
    if (out / NAME).exists() and not any(any(out.glob(f"{name}.*")) for name in NETWORKS):
        raise UserError(f"{out / NAME} is not a bundle's, and would be lost. Give another --out.")


def write_bundle(out: Path, files: Mapping[str, bytes], manifest: Manifest) -> None:
    """`files` are by name. A full disk leaves an earlier bundle as it was."""
    with writing_to(out):
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out) as scratch:
            for name, content in files.items():
                Path(scratch, name).write_bytes(content)
            manifest.write(Path(scratch))
            for name in (*files, NAME):
                Path(scratch, name).replace(out / name)
        for name in {f"{name}.{format}" for name in KINDS for format in FORMATS} - files.keys():
            (out / name).unlink(missing_ok=True)
