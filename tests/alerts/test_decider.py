from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spatial_edge.alerts.decider import Decider
from spatial_edge.alerts.policy import POLICIES, WATCHED
from spatial_edge.alerts.rules import Rules
from spatial_edge.config.rules import AlertTiming, RulesConfig
from spatial_edge.naming.rhythms.detector import Rhythm
from spatial_edge.naming.window import WINDOW_SECONDS
from spatial_edge.results import Source, Step
from tests.rigs.naming import window

SURE = 0.995


def decided(
    windows=(), rhythms=None, watched=WATCHED, thresholds=None, timings=None, sources=(), **rules
):
    """The steps of two minutes. `rhythms` are by the number of the window that they come with."""
    zoned = Rules({"tv": (170, -150), "door": (30, 70)}, RulesConfig(**rules))
    decider, steps = Decider(zoned, thresholds or {}, timings or {}), []
    for number in range(1, 240):
        now = number * WINDOW_SECONDS
        step = Step(now, -30, sources, windows=tuple(one for one in windows if one.end == now))
        steps.append(decider.decide(step, (rhythms or {}).get(number, ()), watched))
    return [*steps, Step(now, -30, alerts=decider.clear_all(now))]


def cleared(*args, **options):
    return [a for step in decided(*args, **options) for a in step.alerts if a.phase == "cleared"]


def sound(label, numbers, event="1", azimuth=50.0, score=SURE):
    """As the source and the room both hear it."""
    places = (event, azimuth), (None, None)
    return [window(n, *place, **{label: score}) for n in numbers for place in places]


def rhythm(label, numbers, azimuth=180.0):
    heard = {"start": 0.0, "confidence": 0.9, "hertz": 3100.0, "azimuth": azimuth}
    return {n: [Rhythm(label=label, last_heard=n * WINDOW_SECONDS, **heard)] for n in numbers}


def test_an_alert_has_its_sources_place_and_holds_through_pauses():
    [alert] = cleared(sound("dog", [2, 3, 4, 5, 14, 15]))
    assert (alert.label, alert.azimuth, alert.zone, alert.events) == ("dog", 50, "door", ("1",))
    assert alert.start == pytest.approx(WINDOW_SECONDS)
    assert alert.cleared - 15 * WINDOW_SECONDS == pytest.approx(
        POLICIES["dog"].hold_seconds, abs=0.6
    )


def test_a_baby_needs_longer_than_a_knock():
    assert [a.label for a in cleared(sound("knock", [2, 3]) + sound("baby_cry", [9], "2"))] == [
        "knock"
    ]


@pytest.mark.parametrize("label", ["baby_cry", "knock", "cat", "water"])
def test_what_cannot_be_located_still_raises_an_alert(label):
    [alert] = cleared([window(n, None, **{label: SURE}) for n in range(2, 14)])
    assert (alert.label, alert.azimuth, alert.events) == (label, None, ())


def test_a_dog_on_television_raises_nothing_through_the_room_and_a_real_one_does():
    television = sound("dog", range(2, 30), "tv", 180.0)
    assert not cleared(television, ignore={"tv": ("dog",)})
    real = [window(n, "2", 0.0, dog=SURE) for n in range(10, 16)]
    assert [a.azimuth for a in cleared(television + real, ignore={"tv": ("dog",)})] == [0]


def test_the_room_raises_nothing_just_after_an_ignored_track_has_broken_off():
    programme, ignore = sound("speech", range(1, 10), azimuth=180), {"tv": "all"}
    assert not cleared([*programme, window(10, None, speech=SURE)], ignore=ignore)
    assert cleared([*programme, window(14, None, speech=SURE)], ignore=ignore)


@pytest.mark.parametrize(("score", "raised"), [(0.8, False), (SURE, True)])
def test_an_ignored_programme_raises_nothing_through_another_source(score, raised):
    windows = sound("speech", range(1, 10), azimuth=180)
    windows += [window(number, "2", 50.0, speech=score) for number in (5, 6)]
    assert bool(cleared(windows, ignore={"tv": "all"})) == raised


def test_only_watched_labels_raise_alerts_and_taught_ones_at_once():
    taught = [window(9, taught=("washer",), washer=0.6)]
    assert [a.label for a in cleared(sound("dog", range(2, 9)) + taught, watched=())] == ["washer"]


def test_each_timing_is_a_setting():
    barks = sound("dog", [*range(2, 8), *range(30, 36), *range(100, 106)])
    assert not cleared(barks, timings={"dog": AlertTiming(min_seconds=10)})
    assert len(cleared(barks, timings={"dog": AlertTiming(hold_seconds=1)})) == 3
    assert len(cleared(barks, timings={"dog": AlertTiming(hold_seconds=60)})) == 1
    rested = AlertTiming(hold_seconds=1, cooldown_seconds=30)
    assert len(cleared(barks, timings={"dog": rested})) == 2


def test_a_near_miss_says_which_threshold_would_have_raised_it():
    barks = sound("dog", range(2, 9), score=0.97)
    [miss] = [m for step in decided(barks, thresholds={"dog": 0.99}) for m in step.near_misses]
    assert cleared(barks, thresholds={"dog": miss.confidence - 1e-6})
    assert not cleared(barks, thresholds={"dog": miss.confidence + 1e-6})


@pytest.mark.parametrize("label", ["smoke_alarm", "co_alarm"])
@pytest.mark.parametrize(
    "setting",
    [
        {"ignore": {"tv": "all"}},
        {"ignore": {"tv": ("alarm",)}},
        {"silence": ("alarm",)},
        {"watched": ()},
        {"thresholds": {"alarm": 1, "smoke_alarm": 1, "co_alarm": 1}},
    ],
)
def test_no_setting_silences_an_emergency_without_naming_it(label, setting):
    [alert] = cleared(rhythms=rhythm(label, range(14, 100, 8)), **setting)
    assert (alert.label, alert.zone) == (label, "tv")


def test_naming_an_emergency_outright_silences_it():
    smoke = rhythm("smoke_alarm", [14])
    assert not cleared(rhythms=smoke, silence=("smoke_alarm",))
    assert not cleared(rhythms=smoke, ignore={"tv": ("smoke_alarm",)})


def sounding(*places):
    return [Source(label, True, label, 0.9, azimuth, 0, 2, -30) for label, azimuth in places]


@pytest.mark.parametrize("label", ["alarm", "smoke_alarm"])
def test_an_alarm_that_seems_to_come_from_an_ignored_programme_is_told_with_its_own_place(label):
    sources, ignore = sounding(("music", 180), ("alarm", 50)), {"tv": "all"}
    [alert] = cleared(rhythms=rhythm(label, range(20, 30)), sources=sources, ignore=ignore)
    assert (alert.azimuth, alert.zone, alert.events) == (50, "door", ("alarm",))


@pytest.mark.parametrize("label", ["alarm", "doorbell"])
@pytest.mark.parametrize(("own", "azimuth"), [(0.5, 50), (0.1, 180)])
def test_a_sound_that_leaks_into_a_programmes_audio_keeps_its_own_place(label, own, azimuth):
    windows = [window(n, "tv", 180.0, speech=1.0, **{label: SURE}) for n in range(1, 30)]
    windows += [window(n, "own", 50.0, **{label: own}) for n in range(1, 30)]
    [alert] = cleared(windows, watched=[label])
    assert alert.azimuth == azimuth


@pytest.mark.parametrize(("label", "azimuth"), [("alarm", None), ("dog", 50)])
def test_an_alarm_of_which_the_locator_is_never_sure_has_no_bearing(label, azimuth):
    [alert] = cleared([replace(one, surest=0.8) for one in sound(label, range(1, 30))])
    assert alert.azimuth == azimuth


@pytest.mark.parametrize("places", [[("music", 180)], [("alarm", 180), ("alarm", 50)]])
def test_an_alarm_in_an_ignored_programme_stays_ignored(places):
    rhythms = rhythm("alarm", range(20, 30))
    assert not cleared(rhythms=rhythms, sources=sounding(*places), ignore={"tv": "all"})


def test_a_smoke_alarm_is_told_once_though_the_tagger_hears_an_alarm():
    alerts = cleared(sound("alarm", range(1, 100)), rhythm("smoke_alarm", range(14, 100, 8)))
    assert [alert.label for alert in alerts] == ["smoke_alarm"]


HEARD = st.tuples(
    st.sampled_from(["dog", "knock", "water"]), st.integers(1, 230), st.integers(1, 20)
)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(HEARD, max_size=8))
def test_each_alert_is_raised_once_and_cleared_once_and_a_label_has_one_at_a_time(sounds):
    scores = {}
    for label, first, count in sounds:
        for number in range(first, first + count):
            scores.setdefault(number, {})[label] = SURE
    steps = decided([window(number, **own) for number, own in scores.items()])
    for label in ("dog", "knock", "water"):
        own = [(step.time, a) for step in steps for a in step.alerts if a.label == label]
        assert [a.phase for _, a in own] == ["raised", "cleared"] * (len(own) // 2)
        for (began, raised), (ended, last) in list(pairwise(own))[::2]:
            assert raised.id == last.id
            assert raised.start < raised.raised == began <= last.cleared == ended


@pytest.mark.parametrize(
    ("scores", "raised"),
    [({"music": 0.9, "alarm": 0.1}, 0), ({"music": 0.9, "alarm": 0.6}, 1), ({"other": 0.9}, 1)],
)
def test_a_held_tone_is_an_alarm_unless_the_tagger_hears_only_music(scores, raised):
    windows, tone = [window(n, **scores) for n in range(1, 40)], rhythm("alarm", range(18, 40, 2))
    assert len(cleared(windows, tone, watched=["alarm"])) == raised


def test_another_tagger_is_not_held_to_the_caution_that_our_own_needs():
    knocks = [replace(one, tuned=False) for one in sound("knock", [2, 3], score=0.9)]
    assert cleared(knocks, thresholds={"knock": 0.6})


def test_one_stroke_of_a_long_unknown_sound_is_no_knock_but_one_amid_talk_is():
    stroke = sound("knock", [12])
    assert cleared(stroke)
    assert cleared(sound("speech", range(4, 12)) + stroke, watched=["knock"])
    assert not cleared(sound("other", range(4, 12)) + stroke)
    assert cleared(sound("other", range(1, 4)) + stroke)


def test_a_microwave_and_a_keypad_after_it_do_not_add_up_to_an_alarm():
    assert not cleared(sound("alarm", [*range(2, 11), *range(24, 33)]))
    assert cleared(sound("alarm", [*range(2, 11), *range(16, 25)]))
