"""`edge-train corpus`, against a tiny repository and a tiny Debian archive on disk."""

import hashlib
import io
import shutil
import struct
import subprocess
import tarfile
import zipfile

import numpy as np
import pytest
import soundfile
from msgspec.structs import replace

from edge_export.cli.train import main
from edge_export.corpus.decode import decode
from edge_export.corpus.listing import Cut, Source, digest, write_listing
from edge_export.simulate.corpus import read_corpus

CONTROL = "Package: noises\nVersion: 1.0\nArchitecture: all\nMaintainer: x\nDescription: x\n"
PITCHES = {"dog": 900, "cat": 500, "bell": 1300, "water": 900, "siren": 700, "glass": 2100}


def tones(*pitches, rate=44100, kind="WAV"):
    """A second of each pitch, in stereo."""
    sound = np.concatenate([np.sin(2 * np.pi * hz * np.arange(rate) / rate) for hz in pitches])
    file = io.BytesIO()
    soundfile.write(file, 0.2 * np.c_[sound, sound], rate, format=kind)
    return file.getvalue()


def pitch(sound):
    return np.abs(np.fft.rfft(sound)).argmax() * 16000 / len(sound)


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


def commit(repository):
    run("git", "add", ".", cwd=repository)
    run("git", "-c", "user.name=x", "-c", "user.email=x@x", "commit", "-m", "x", cwd=repository)
    return run("git", "rev-parse", "HEAD", cwd=repository).strip()


class World:
    def __init__(self, root):
        self.root, self.out = root, root / "corpus"
        self.repository, self.package = root / "host/ann/sounds", root / "apt/noises_1.0_all.deb"
        long, short = tones(300, 900, 300), tones(500, rate=8000, kind="OGG")
        bell, siren, glass = tones(1300), tones(700, kind="FLAC"), tones(2100)

        self.repository.mkdir(parents=True)
        run("git", "init", cwd=self.repository)
        (self.repository / "long é!.wav").write_bytes(long)
        (self.repository / "short.ogg").write_bytes(short)
        with tarfile.open(self.repository / "more.tar.gz", "w:gz") as tar:
            entry = tarfile.TarInfo("bell.wav")
            entry.size = len(bell)
            tar.addfile(entry, io.BytesIO(bell))
        self.git = Source("sounds", "git", self.repository.as_uri(), commit(self.repository), "Ann")
        (self.repository / "short.ogg").write_bytes(tones(3000))  # the pin must hold
        commit(self.repository)

        for folder in ("tree/DEBIAN", "tree/usr", "apt"):
            (root / folder).mkdir(parents=True)
        (root / "tree/DEBIAN").chmod(0o755)
        (root / "tree/DEBIAN/control").write_text(CONTROL)
        (root / "tree/usr/siren.flac").write_bytes(siren)
        with zipfile.ZipFile(root / "tree/usr/pack.pk3", "w") as archive:
            archive.writestr("fx/glass.wav", glass)
        run("dpkg-deb", "--build", "tree", self.package, cwd=root)
        self.debian = Source("noises", "debian", "noises", "1.0", "Noises")

        def cut(source, label, file, contents, start=0.0, part="main"):
            about = (part, label, "recording", "Ann, and Bo", "CC0-1.0")
            return Cut(source, file, digest(contents), start, 0.8, *about)

        self.listing = {
            self.git: [
                cut("sounds", "dog", "long é!.wav", [long], 1.1),
                cut("sounds", "cat", "short.ogg", [short]),
                cut("sounds", "bell", "more.tar.gz::bell.wav", [bell]),
                cut("sounds", "water", "short.ogg|long é!.wav", [short, long], 2.1),
            ],
            self.debian: [
                cut("noises", "siren", "usr/siren.flac", [siren]),
                cut("noises", "glass", "usr/pack.pk3::fx/glass.wav", [glass], part="extra"),
            ],
        }

    def serve_package(self):
        """The configuration of an apt that knows only this package."""
        apt, content = self.package.parent, self.package.read_bytes()
        (apt / "Packages").write_text(
            f"{CONTROL}Filename: ./{self.package.name}\nSize: {len(content)}\n"
            f"SHA256: {hashlib.sha256(content).hexdigest()}\n"
        )
        for folder in ("etc/apt", "var/lib/apt/lists/partial", "var/cache/apt/archives/partial"):
            (apt / folder).mkdir(parents=True)
        (apt / "etc/apt/sources.list").write_text(f"deb [trusted=yes] copy:{apt} ./\n")
        (apt / "apt.conf").write_text(f'Dir "{apt}";\nAPT::Sandbox::User "root";\n')
        return apt / "apt.conf"

    def build(self, *options):
        write_listing(self.root, self.listing)
        return main(["corpus", "--out", str(self.out), "--list", str(self.root), *options])

    def labels(self):
        return set(read_corpus(self.out, "fit"))


@pytest.fixture
def world(tmp_path, monkeypatch):
    world = World(tmp_path)
    monkeypatch.setenv("APT_CONFIG", str(world.serve_package()))
    run("apt-get", "update", cwd=tmp_path)
    return world


def test_each_clip_is_the_listed_stretch_of_the_pinned_file(world):
    assert world.build() == 0
    extra = read_corpus(world.out / "extra", "fit")
    assert set(extra) == {"glass"}
    clips = read_corpus(world.out, "fit") | extra
    assert {label: pitch(clip.samples) for label, (clip,) in clips.items()} == PITCHES
    assert {len(clip.samples) for (clip,) in clips.values()} == {12800}
    assert '"Ann, and Bo",CC0-1.0' in (world.out / "manifest.csv").read_text()
    assert {path.name for path in world.out.iterdir()} == {"clips", "extra", "manifest.csv"}


def test_a_source_that_has_gone_is_named_and_a_mirror_fills_it_in(world, capsys):
    mirror = world.root / "mirror"
    mirror.mkdir()
    shutil.move(world.repository.parent, mirror)
    assert world.build() == 1
    error = capsys.readouterr().err
    assert world.git.address in error and "lacks 4 clips" in error and "ann/sounds in" in error
    assert world.labels() == {"siren"}

    world.package.unlink()  # a finished source is not fetched again
    assert world.build("--mirror", str(mirror)) == 0
    assert world.labels() == set(PITCHES) - {"glass"}


def test_a_package_comes_from_the_mirror_unless_it_is_damaged(world, capsys):
    content = world.package.read_bytes()
    world.package.unlink()
    assert world.build() == 1
    assert "noises_1.0_all.deb in the --mirror" in capsys.readouterr().err
    for kept, status in ((30, 1), (len(content) // 2, 1), (len(content), 0)):
        (world.root / world.package.name).write_bytes(content[:kept])
        assert world.build("--mirror", str(world.root)) == status


@pytest.mark.parametrize(
    ("change", "message"),
    [({"sha256": "0" * 16}, "short.ogg has changed"), ({"file": "x.ogg"}, "x.ogg is missing")],
)
def test_a_wrong_file_costs_only_its_own_clips(world, capsys, change, message):
    cuts = world.listing[world.git]
    cuts[1] = replace(cuts[1], **change)
    assert world.build() == 1
    assert message in capsys.readouterr().err
    assert world.labels() == set(PITCHES) - {"glass", "cat"}


def test_an_interrupted_build_goes_on_where_it_stopped(world, monkeypatch):
    write, written = soundfile.write, []

    def interrupted(path, *args, **options):
        written.append(path)
        if len(written) == 3:
            path.write_bytes(b"fLaC")
            raise KeyboardInterrupt
        write(path, *args, **options)

    monkeypatch.setattr(soundfile, "write", interrupted)
    assert world.build() == 130
    assert world.build() == 0
    assert len(written) == len(PITCHES) + 1
    assert pitch(read_corpus(world.out, "fit")["bell"][0].samples) == PITCHES["bell"]


def test_a_changed_cut_is_made_anew(world):
    world.build()
    cuts = world.listing[world.git]
    cuts[0] = replace(cuts[0], start=0.0)
    assert world.build() == 0
    assert pitch(read_corpus(world.out, "fit")["dog"][0].samples) == 300


def test_rows_of_the_users_own_are_not_overwritten(world, capsys):
    world.build()
    manifest = world.out / "manifest.csv"
    manifest.write_text(text := manifest.read_text() + "rex.wav,dog,train,rex\n")
    assert world.build() == 2
    assert "clips of your own" in capsys.readouterr().err
    assert manifest.read_text() == text


def test_a_missing_mirror_or_list_is_refused(world, capsys):
    assert world.build("--mirror", "nowhere") == world.build("--list", "nowhere") == 2
    assert capsys.readouterr().err.count("nowhere") >= 2
    assert not world.out.exists()


def test_an_mp3_whose_tags_are_not_utf_8_is_decoded():
    soundfile.write(file := io.BytesIO(), np.zeros(16000), 16000, format="MP3")
    title = b"TIT2\0\0\0\5\0\0\3caf\xe9"  # declared as UTF-8, and written in Latin-1
    tagged = b"ID3\4\0\0\0\0\0" + bytes([len(title)]) + title + file.getvalue()
    assert len(decode("tagged.mp3", tagged)) == pytest.approx(16000, abs=1200)


def test_headerless_g722_has_two_samples_a_byte():
    assert len(decode("prompt.g722", np.random.default_rng(0).bytes(8000))) == 16000


def test_a_soundfont_always_gives_the_same_tunes():
    pcm = (9000 * np.sin(np.arange(16000) * 0.2)).astype("<i2").tobytes()
    headers = struct.pack("<20sII8xI6x", b"Flute", 0, 16000, 16000) * 4
    font = b"sdtasmpl%b%bshdr%b%b" % (
        struct.pack("<I", len(pcm)),
        pcm,
        struct.pack("<I", len(headers)),
        headers,
    )
    sound = decode("font.sf2", font)
    assert len(sound) > 3 * 4 * 16000 and sound.any()
    assert np.array_equal(sound, decode("font.sf2", font))
