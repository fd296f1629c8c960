import numpy as np
import pytest

from spatial_edge.frontend.stft import BLOCK, RATE
from spatial_edge.render.follow import Target
from spatial_edge.render.formats import Mono
from spatial_edge.render.mixer import Mixer
from spatial_edge.render.talker import Floor, Voice
from tests.rigs.steps import Sound, noise, play


def person(id, start, seconds, azimuth, level=0.02, label="speech"):
    """Named only after the pre-roll has passed, as a real source can be."""
    samples = noise(seconds, round(10 * start), level)
    return Sound(id, start, samples, azimuth, {0: "other", start + 0.5: label})


def shares(sounds, seconds):
    """A function that gives a sound's gain in the stream between two times."""
    mixer, blocks = Mixer(Target("talker"), Mono()), []
    assert mixer.delay + BLOCK <= 0.35 * RATE
    for step in play(sounds, seconds + 1):
        blocks += mixer.process(step)
    stream = np.concatenate(blocks)[mixer.delay :, 0]

    def share(sound, start=None, end=None):
        start = sound.first if start is None else round(start * RATE)
        end = sound.first + len(sound.samples) if end is None else round(end * RATE)
        own = sound.within(start, end)
        return pytest.approx(float(stream[start:end] @ own / (own @ own)), abs=0.06)

    return share


@pytest.mark.parametrize("level", [0.02, 0.1])
def test_a_newcomer_takes_over_from_a_programme_which_does_not_come_back(level):
    show, first = person("tv", 0, 40, 0, level), person("a", 15, 1, 90)
    second = person("b", 25, 2, -90)
    share = shares([show, first, second], 40)
    assert share(first) == 1 and share(second) == 1 and share(second, 25, 25.05) == 1
    assert share(show, 15.5, 40) == 0


def test_a_programme_stays_barred_through_its_changes_of_sound():
    parts = [person("talk", 0, 8, 0), person("song", 8, 8, 2, label="music")]
    parts.append(person("more", 16, 60, -2))
    assert shares([*parts, person("a", 14, 1, 90)], 76)(parts[2]) == 0


def test_someone_who_talks_on_and_on_over_a_programme_is_kept():
    show, talk = person("tv", 0, 80, 0, 0.06), person("a", 12, 68, 90)
    share = shares([show, talk], 80)
    assert share(talk) == 1 and share(show, 13) == 0


def test_long_turns_that_overlap_are_both_heard():
    turns = [person(f"{n}", 14 * n, 15, 90 * (n % 2), 0.02 + 0.05 * (n % 2)) for n in range(4)]
    share = shares(turns, 57)
    assert all(share(turn, turn.start, turn.start + 14) == 1 for turn in turns)


def test_ten_minutes_of_talk_are_heard_through_clatter_and_grunts():
    minutes = [Sound(f"{n}", 60 * n, noise(60, n)) for n in range(10)]
    others = [person("cup", 100, 2, 90, label="dishes"), person("hm", 200, 0.4, -90)]
    share = shares(minutes + others, 600)
    assert all(share(minute) == 1 for minute in minutes)
    assert share(others[0], 100.5) == 0


def test_a_speaker_who_was_talked_over_comes_back():
    speech = person("a", 0, 60, 0)
    assert shares([speech, person("b", 15, 2, 90)], 60)(speech, 48) == 1


@pytest.mark.parametrize(("paused", "heard"), [(False, "first"), (True, "second")])
def test_an_equal_takes_the_floor_as_soon_as_its_holder_pauses(paused, heard):
    floor, first = Floor(), Voice("first", "speech", 0, True, 1.0, True)
    floor.gains([first])
    second = Voice("second", "speech", 40, True, 0.8, True)
    assert floor.gains([first._replace(sounding=not paused), second]) == {heard: 1.0}
