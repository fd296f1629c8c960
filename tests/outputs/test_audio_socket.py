import io
import resource
import socket
import stat
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import numpy as np
import pytest
import soundfile

from spatial_edge.errors import UserError
from spatial_edge.frontend.stft import BINS, BLOCK, FRAMES, HOP, RATE, WINDOW, stft
from spatial_edge.listening.stream import ExtractedBlock
from spatial_edge.outputs.audio_client import find_socket, read_steps
from spatial_edge.outputs.audio_socket import MOST_ASKING, AudioSocket, default_socket, is_served
from spatial_edge.outputs.audio_wire import decode, encode
from spatial_edge.outputs.fanout import BACKLOG, MAX_READERS
from spatial_edge.render.follow import Target
from spatial_edge.results import Audio, Step
from tests.rigs.steps import ScriptedControl, Sound, noise, play, wait_for_listeners
from tests.rigs.waiting import wait_until

TALK = Sound("talk", 0.5, noise(1.5, 1), 90, {0: "other", 1.1: "speech"}, zone="door")
BARK = Sound("bark", 1.0, noise(1, 2), -90, {0: "dog"})


@pytest.fixture
def served(home):
    output = default_socket(ScriptedControl(), "hall")
    yield output
    if home.socket("hall").exists():
        output.close()


def listen(home, served, *options):
    """What `spatial-edge listen` writes while both sounds play and the daemon then stops."""
    process = home.start("listen", *options)
    wait_for_listeners(served.steps)
    served.control.feed(served, play([TALK, BARK], 3.2))
    served.close()
    assert (process.wait(), process.log) == (0, "")
    return process.stdout


def test_a_listener_can_ask_for_the_direct_sound(home, served):
    samples = noise(1.04)
    spectra = stft(samples).reshape(-1, FRAMES, BINS)
    blocks = list(enumerate(zip(samples[:-HOP].reshape(-1, BLOCK), spectra, strict=True)))
    process = home.start("listen", "--azimuth", "30", "--part", "direct")
    wait_for_listeners(served.steps)
    served.on_step(Step(0.064, -30), [])
    (beam,) = served.control.beams
    for index, (part, whole) in blocks:
        at = (index + 1) * BLOCK - HOP
        audio = Audio(beam, at, part, [ExtractedBlock(at, part, whole, whole / 2, whole, (30, 0))])
        served.on_step(Step((index + 2) * BLOCK / RATE, -30, audio=(audio,)), [])
    served.close()
    assert process.wait() == 0
    heard = np.frombuffer(process.stdout, "<i2")[BLOCK:][: len(samples) - HOP] / 32768
    assert np.allclose(heard[:HOP], samples[:HOP] * (1 - WINDOW[:HOP] ** 2 / 2), atol=1e-4)
    assert np.allclose(heard[HOP:], samples[HOP:-HOP] / 2, atol=1e-4)


def greet(path, request):
    client = socket.socket(socket.AF_UNIX)
    client.connect(str(path))
    client.sendall(request)
    return client, client.recv(4096)


def test_idle_clients_are_bounded_and_keep_nobody_out(home, served, monkeypatch):
    monkeypatch.setattr("spatial_edge.outputs.audio_socket.REQUEST_SECONDS", 600)
    threads = threading.active_count()
    with ExitStack() as stack:
        for _ in range(300):
            stack.enter_context(socket.socket(socket.AF_UNIX)).connect(str(home.socket("hall")))
        client, greeting = greet(home.socket("hall"), b"all\n")
        client.close()
        assert b"hall" in greeting and b"error" not in greeting
        wait_until(lambda: threading.active_count() <= threads + MOST_ASKING + 1)


def test_the_socket_outlives_a_spell_without_file_descriptors(home, served):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with socket.socket(socket.AF_UNIX) as client:
        resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
        try:
            client.connect(str(home.socket("hall")))
            assert "Too many open files" in wait_until(lambda: served.problem)
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    client, greeting = greet(home.socket("hall"), b"all\n")
    client.close()
    assert b"hall" in greeting
    wait_until(lambda: not served.problem)


def test_by_default_listen_follows_the_talker_a_pre_roll_behind(home, served):
    stream = np.frombuffer(listen(home, served), "<i2") / 32768
    delay = round(0.28 * RATE)
    assert len(stream) >= 3.2 * RATE + delay
    assert np.allclose(stream, TALK.within(-delay, len(stream) - delay), atol=2e-5)


def test_listen_writes_the_scene_as_an_ambix_wav(home, served):
    data = listen(home, served, "--format", "ambix", "--wav", "--seconds", "3")
    channels, rate = soundfile.read(io.BytesIO(data))
    talk, bark = (sound.within(-RATE // 2, RATE * 5 // 2) for sound in (TALK, BARK))
    assert rate == RATE
    assert np.allclose(channels.T[:2], [talk + bark, talk - bark], atol=2e-5)


def test_a_wav_that_ends_early_gets_its_true_length(home, served):
    data = listen(home, served, "--wav", "--zone", "door")
    assert int.from_bytes(data[40:44], "little") == len(data) - 44 > 0


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--zone", "attic"], "attic"),
        (["--azimuth", "nan"], "bearing"),
        (["--node", "shed"], "shed"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(home, served, options, named):
    process = home.start("listen", "--wav", *options)
    assert (process.wait(), process.stdout) == (2, b"")
    assert named in process.log


def test_catching_up_with_a_reader_leaves_out_only_silence(home, served):
    process = home.start("listen", "--all", "--catch-up", stdout=subprocess.PIPE)
    wait_for_listeners(served.steps)
    served.control.feed(served, play([Sound("late", 3, np.full(RATE, 0.1, "f4"))], 4.8))
    served.close()
    assert process.wait() == 0  # the whole stream would not have fitted into the pipe
    heard = np.frombuffer(process.popen.stdout.read(), "<i2")
    assert np.count_nonzero(heard) == RATE and len(heard) < 1.5 * RATE


def test_a_closed_pipe_ends_listen_quietly(home, served):
    process = home.start("listen", stdout=subprocess.PIPE)
    wait_for_listeners(served.steps)
    process.popen.stdout.close()
    served.control.feed(served, play([], 1))
    served.close()
    assert (process.wait(), process.log) == (0, "")


def test_the_setting_steers_a_beam_of_the_listeners_own(home, served):
    control, steps = served.control, read_steps(home.socket("hall"))
    control.change("follow", "bearing:40")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(next, steps)
        wait_for_listeners(served.steps)
        wait_until(lambda: served.on_step(Step(0.064, -30), []) or first.done(), "a step")
        assert str(first.result()[0]) == "bearing:40"
    ((beam, azimuth),) = control.beams.items()
    audio = (Audio(beam, BLOCK - HOP, noise(0.064)), Audio("beam:0", 0, noise(0.064)))
    served.on_step(Step(0.128, -30, audio=audio), [])
    heard = next(step.audio for _, step in steps if step.audio)
    assert (azimuth, [piece.id for piece in heard]) == (40, ["bearing:40"])
    steps.close()
    wait_until(lambda: served.on_step(Step(1, -30), []) or not control.beams, "the beam's release")


def test_a_stalled_listener_holds_nothing_up_and_resumes_with_whole_fresh_frames(home, served):
    with greet(home.socket("hall"), b"all\n")[0] as client, client.makefile("rb") as stream:
        served.control.feed(served, play([Sound("a", 0, noise(40))], 32))
        served.close()
        times = [step.time for _, step in iter(lambda: decode(stream), None)]
    assert times[-1] == 32 and BACKLOG <= len(times) < 300


def test_too_many_listeners_are_refused(home, served):
    with ExitStack() as clients:
        for _ in range(MAX_READERS):
            clients.enter_context(greet(home.socket("hall"), b"all\n")[0])
        with pytest.raises(UserError, match="limit"):
            next(read_steps(home.socket("hall")))


@pytest.mark.parametrize("request_", [b"\xff\xfe\n", b"x" * 256])
def test_a_garbled_request_is_answered(home, served, request_):
    client, greeting = greet(home.socket("hall"), request_)
    client.close()
    assert b'"error":"Cannot follow' in greeting


def test_a_frame_cut_short_is_not_taken_for_the_end():
    frame = encode(Target("all"), Step(1.0, -30.0, audio=(Audio("a", 0, noise(0.1)),)))
    assert np.array_equal(decode(io.BytesIO(frame))[1].audio[0].samples, noise(0.1))
    for length in (20, len(frame) - 4):
        with pytest.raises(ValueError):
            decode(io.BytesIO(frame[:length]))


def test_sockets_are_private_reclaimed_and_never_stolen(home, served):
    path = home.socket("hall")
    assert stat.S_IMODE(path.stat().st_mode) == 0o660
    with pytest.raises(UserError, match="another daemon"):
        AudioSocket(ScriptedControl(), path)
    with closing(default_socket(ScriptedControl(), "hall")) as namesake:
        assert namesake.path != path

    with socket.socket(socket.AF_UNIX) as killed:
        killed.bind(str(home.socket("shed")))
    assert find_socket() == path
    second = default_socket(ScriptedControl("shed"), "shed")
    with pytest.raises(UserError, match="hall, shed"):
        find_socket()
    assert find_socket("shed") == home.socket("shed")
    second.close()


def test_of_daemons_that_start_together_only_one_takes_the_usual_socket(home, monkeypatch):
    def slowly(path):
        answer = is_served(path)
        time.sleep(0.05)
        return answer

    monkeypatch.setattr("spatial_edge.outputs.audio_socket.is_served", slowly)
    with ThreadPoolExecutor(2) as pool:
        both = list(pool.map(default_socket, [ScriptedControl()] * 2, ["hall"] * 2))
    assert [one.path for one in both].count(home.socket("hall")) == 1
    assert all(is_served(one.path) for one in both)
    for one in both:
        one.close()


def test_a_file_in_the_sockets_place_is_left_alone(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(UserError, match="notes"):
        AudioSocket(ScriptedControl(), tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"
