"""Make an extra corpus for the tagger from the sounds of Debian's games and a SoundFont."""

import argparse
import csv
import hashlib
import io
import itertools
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from edge_export.simulate.corpus import COLUMNS
from edge_export.simulate.soundfont import read_instruments, tune
from spatial_edge.errors import UserError
from spatial_edge.frontend.stft import RATE
from spatial_edge.inference.yamnet import SAMPLES, Classifier, load_yamnet

LARGEST = 600_000  # bytes; larger files are music
SECONDS = 8
# Beside 0 A.D.'s archive, the folders whose sounds are under CC-BY-SA-3.0 or a freer licence.
FOLDERS = ("megaglest", "redeclipse", "flare", "endless-sky", "lugaru", "plee-the-bear/sound")
TUNES = 3  # for each instrument
FEWEST_NOTES = 4  # with fewer, it is a drum or an effect
# The first pattern that a file's path matches gives its label. The rest are speech or `other`.
LABELS = (
    (None, r"music|camp-|together|jadeflange|romans|good_morning|interface/|wolf|ambient/building"),
    (
        None,
        r"(?i:alarm|alert|warning|beep|/critical|haha|snore|/scale/|/break\.|/bark|growl|snarl)",
    ),
    ("dog", r"dog_bark"),
    (None, r"dog_"),
    ("footsteps", r"human/movement|singlesteps|(?i:footstep)|/steps/"),
    ("water", r"(water|ambience|morph|environment)/(river|waterfall|creek)"),
    ("noise", r"ambient/(water|weather)|/(rain|wind)\w*\."),
)
# Where YAMNet hears one of these, a clip is too doubtful to teach as `other`.
DOUBTS = ("Speech", "Music", "Laughter", "Cough", "Dog", "Cat", "Baby cry, infant cry", "Knock")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("games", type=Path, help="such as /usr/share/games")
    parser.add_argument("--teacher", type=Path, required=True, help="YAMNet's file")
    parser.add_argument("--soundfont", type=Path, help="FluidR3_GM.sf2, for tunes")
    parser.add_argument("--out", type=Path, required=True, help="the corpus folder to write")


class Found(NamedTuple):
    sound: np.ndarray
    label: str
    group: str
    origin: str
    licence: str


def _files(games: Path) -> Iterator[tuple[str, bytes]]:
    archive, megaglest = games / "0ad/mods/public/public.zip", games / "megaglest"
    if not (archive.is_file() and megaglest.is_dir()):
        raise UserError(f"{games} lacks the games. Install Debian's 0ad-data and megaglest-data.")
    with zipfile.ZipFile(archive) as packed:
        for entry in packed.infolist():
            if entry.filename.endswith(".ogg") and entry.file_size < LARGEST:
                yield f"0ad/{entry.filename}", packed.read(entry)
    for path in (path for folder in FOLDERS for path in sorted((games / folder).rglob("*"))):
        if path.suffix in (".ogg", ".wav") and path.stat().st_size < LARGEST:
            yield path.relative_to(games).as_posix(), path.read_bytes()


def _label(name: str, sound: np.ndarray, yamnet: Classifier) -> str | None:
    for label, pattern in LABELS:
        if re.search(pattern, name):
            return label
    first = max(int(np.abs(sound).argmax()) - SAMPLES // 3, 0)
    logits = yamnet(np.pad(sound, (0, SAMPLES))[first : first + SAMPLES])
    heard = dict(zip(yamnet.classes, logits, strict=True))
    if (
        heard["Speech"] > 1.5
        and re.search(r"voice/|announcer/|npcs/|ack\d|select", name)
        and "attack" not in name
    ):
        return "speech"
    return "other" if max(heard[doubt] for doubt in DOUBTS) < -1 else None


def _effects(games: Path, yamnet: Classifier) -> Iterator[Found]:
    for name, content in _files(games):
        try:
            audio, rate = soundfile.read(io.BytesIO(content), dtype="float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            print(f"Leaving out {name}: {error.error_string}")
            continue
        sound = soxr.resample(audio[: SECONDS * rate].mean(axis=1), rate, RATE)
        if sound.any() and (label := _label(name, sound, yamnet)):
            group = re.sub(r"[_\d]*\d[a-z]?\.\w+$", "", name)  # numbered takes of one sound
            yield Found(sound, label, group, name, "CC-BY-SA-3.0")


def _tunes(soundfont: Path) -> Iterator[Found]:
    rng = np.random.default_rng(0)
    for name, notes in read_instruments(soundfont).items():
        for _ in range(TUNES * (len(notes) >= FEWEST_NOTES)):
            yield Found(tune(rng, notes), "music", f"soundfont/{name}", soundfont.name, "MIT")


def run(args: argparse.Namespace) -> int:
    tunes, rows = list(_tunes(args.soundfont)) if args.soundfont else [], {}
    effects = _effects(args.games, load_yamnet(args.teacher))
    for sound, label, *about in itertools.chain(effects, tunes):
        path = f"{hashlib.sha256(sound.tobytes()).hexdigest()[:12]}.flac"
        if path not in rows:
            args.out.mkdir(parents=True, exist_ok=True)
            soundfile.write(args.out / path, 0.5 * sound / np.abs(sound).max(), RATE)
            rows[path] = (path, label, "train", *about)
    with (args.out / "manifest.csv").open("w", newline="") as file:
        csv.writer(file).writerows([(*COLUMNS, "origin", "licence"), *rows.values()])
    print(f"{len(rows)} clips in {args.out}")
    return 0
