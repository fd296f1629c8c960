import pytest

from spatial_edge.naming.namer import Namer
from tests.rigs.naming import window

DOG = {"dog": 0.95, "speech": 0.01, "other": 0.02}
SPEECH = {"dog": 0.01, "speech": 0.97, "other": 0.02}
UNSURE = {"dog": 0.3, "speech": 0.1, "other": 0.6}


def heard(namer, *scores, energy=1.0):
    """The windows that the namer gave back as another sound's."""
    return [w for n, s in enumerate(scores) for w in namer.hear(window(n + 1, energy=energy, **s))]


def test_a_clear_sound_is_named_by_its_first_window():
    heard(namer := Namer({}), DOG)
    assert (namer.label, namer.confidence) == ("dog", pytest.approx(0.95))


def test_under_its_threshold_a_label_is_only_a_score_until_the_threshold_is_lowered():
    thresholds = {"dog": 0.5}
    heard(namer := Namer(thresholds), UNSURE, UNSURE)
    assert (namer.label, namer.scores["dog"]) == ("other", pytest.approx(0.3))
    thresholds["dog"] = 0.2
    heard(namer, UNSURE)
    assert namer.label == "dog"


def test_a_label_under_five_higher_ones_can_still_fire():
    scores = {**dict.fromkeys("abcdef", 0.4), "dog": 0.1}
    heard(namer := Namer({"dog": 0.05}), scores)
    assert namer.label == "dog"


def test_events_keep_the_wider_label():
    heard(namer := Namer({}), {"doorbell": 0.99, "bell": 0.9})
    assert (namer.label, list(namer.scores)) == ("bell", ["bell"])


def test_faint_leakage_does_not_rename_a_loud_sound():
    heard(namer := Namer({}), DOG, DOG)
    heard(namer, *[{**SPEECH, "dog": 0.3}] * 10, energy=1e-4)
    assert namer.label == "dog"


def test_a_bark_after_a_sentence_is_another_sound_and_leaves_the_sentence_as_it_was():
    changed = heard(namer := Namer({}), SPEECH, SPEECH, SPEECH, DOG, DOG)
    assert changed
    assert all(one.scores == DOG for one in changed)
    assert namer.scores["speech"] == pytest.approx(0.97)


def test_one_doubtful_window_is_no_change():
    slip = {"dog": 0.55, "speech": 0.1}
    assert not heard(namer := Namer({}), SPEECH, SPEECH, slip, SPEECH, slip, SPEECH)
    assert namer.label == "speech"


def test_one_taught_window_names_the_whole_event():
    heard(namer := Namer({}), SPEECH, SPEECH)
    assert not namer.hear(window(3, taught=("washer",), washer=0.8, **SPEECH))
    heard(namer, SPEECH, SPEECH)
    assert namer.label == "washer"


def test_a_faint_breath_before_a_sentence_is_part_of_it():
    heard(namer := Namer({}), {"other": 0.9, "speech": 0.01}, energy=0.01)
    assert not heard(namer, SPEECH, SPEECH)
    assert namer.label == "speech"


def test_a_window_that_holds_both_sounds_goes_to_the_new_one():
    namer = Namer({})
    windows = [window(n, dog=0.9, speech=0.05) for n in (1, 2, 3)]
    windows += [window(4, dog=0.6, speech=0.85), window(5, dog=0.0, speech=0.99)]
    assert [namer.hear(one) for one in windows] == [[], [], [], [], windows[3:]]
    assert namer.label == "dog"


def test_a_poor_first_look_is_corrected_and_not_made_a_sound_by_itself():
    assert not heard(namer := Namer({}), {"dog": 0.5, "speech": 0.1}, SPEECH, SPEECH)
    assert namer.label == "speech"
    assert heard(Namer({}), DOG, SPEECH, SPEECH)
