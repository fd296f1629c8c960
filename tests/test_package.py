"""The wheel, built by way of the sdist, away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGES = ROOT / "edge" / "spatial_edge", ROOT / "export" / "edge_export"
LARGEST = 4e6  # bytes; over any network's weights
ON_A_DEVICE = """
import importlib, pkgutil, sys
sys.modules.update(dict.fromkeys(["torch", "scipy", "onnxruntime", "alsaaudio", "edge_export"]))
import spatial_edge
(package,) = spatial_edge.__path__
assert package.startswith(sys.argv[1]), package
for module in pkgutil.walk_packages([package], "spatial_edge."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
options = ["--array", "respeaker-usb-v2", "--out", "out"]
sys.exit(spatial_edge.cli.main.main(["analyze", f"{package}/data/demo.flac", *options]))
"""


def build(source, target, folder):
    command = sys.executable, "-m", "hatchling", "build", "-t", target, "-d", folder
    subprocess.run(command, cwd=source, check=True)
    (archive,) = folder.iterdir()
    shutil.unpack_archive(archive, folder / "unpacked", "zip" if target == "wheel" else "gztar")
    return folder / "unpacked"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    (source,) = build(ROOT, "sdist", tmp_path_factory.mktemp("sdist")).iterdir()
    return source


@pytest.fixture(scope="module")
def installed(source, tmp_path_factory):
    return build(source, "wheel", tmp_path_factory.mktemp("wheel"))


def test_the_source_holds_no_cache_or_other_large_file(source):
    files = [path for path in source.rglob("*") if path.is_file()]
    assert [path.name for path in files if path.suffix == ".pkl"] == []
    assert [path.name for path in files if path.stat().st_size > LARGEST] == []


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.name)
def test_it_holds_every_file_linked_ones_too(installed, package):
    def files(top):
        walk = os.walk(top, followlinks=True)
        paths = (Path(folder, name) for folder, _, names in walk for name in names)
        return {path.relative_to(top) for path in paths if "__pycache__" not in path.parts}

    assert files(installed / package.name) == files(package)


def test_the_device_side_works_with_no_extra(installed, tmp_path):
    environment = os.environ | {"PYTHONPATH": str(installed)}
    command = sys.executable, "-c", ON_A_DEVICE, installed
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert '"speech"' in (tmp_path / "out" / "demo" / "events.jsonl").read_text()
