"""Calls with a speaker on each channel, and the summary of who said what."""

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr

import emolab
from benchmarks.conversations import Line, count_turns, make_call
from emolab.dsp.audio import RATE, read_audio
from emolab.dsp.samples import mono_blocks
from emolab.dsp.turns import cut_channels
from emolab.dsp.vad import cut_at_pauses
from emolab.models import model as model_module
from emolab.models.summary import summarize
from emolab.report.figures import timeline_figure


@pytest.fixture(scope="module")
def model(demo):
    return emolab.train(emolab.extract(demo, "std.zcr"), selector="none")


@pytest.fixture(scope="module")
def clips(demo):
    return [read_audio(file) for file in demo.table["file"][[0, 119, 7, 110]]]


def test_real_voices_are_found_on_their_channels_despite_echo_and_overlap(emodb_path):
    names = "03a01Fa", "16a02Wb", "03a02Nc", "16a01Nc"
    clips = [read_audio(emodb_path / "wav" / f"{name}.wav") for name in names]
    call, turns = make_call(clips, Line(second=-10, gaps=(-0.5, 0.3), delay=0.1))
    assert count_turns(list(cut_channels([call])), turns) == (4, 0)


def test_a_call_is_labelled_by_channel_as_a_short_file_a_long_one_and_a_stream(
    model, clips, tmp_path, monkeypatch
):
    call, turns = make_call(clips, Line(gaps=(0.6, 0.6)))
    call = soxr.resample(call, RATE, 8000)
    soundfile.write(tmp_path / "call.wav", call, 8000, "FLOAT")
    soundfile.write(tmp_path / "mono.wav", clips[0], RATE)
    both = model.predict(tmp_path)
    assert list(both)[:6] == ["file", "start", "end", "speaker", "channel", "label"]
    assert both["speaker"].tolist() == [*["channel 0", "channel 1"] * 2, ""]
    assert both["label"].isin(model.classes).all()
    short = both[:4]
    np.testing.assert_allclose(short[["start", "end", "channel"]].astype(float), turns, atol=0.3)

    streamed = pd.DataFrame(model.predict_stream(np.array_split(call, 50), 8000))
    assert streamed["speaker"].tolist() == short["speaker"].tolist()
    np.testing.assert_allclose(streamed[["start", "end"]], short[["start", "end"]], atol=0.1)
    with pytest.raises(emolab.UserError, match="different voices"):
        model.predict_samples(call, 8000)

    monkeypatch.setattr(model_module, "MAX_UNSEGMENTED_SECONDS", 0)
    pd.testing.assert_frame_equal(model.predict(tmp_path / "call.wav"), short)


def test_a_stream_does_not_join_turns_without_a_pause(model, clips):
    call, turns = make_call(clips[:2], Line(gaps=(0, 0)))
    lines = [(one["start"], one["end"], one["channel"]) for one in model.predict_stream([call])]
    np.testing.assert_allclose(lines, turns, atol=0.3)


def test_stereo_of_one_voice_is_cut_as_one_signal(model, clips, tmp_path, monkeypatch):
    talk = make_call(clips[:2], Line(gaps=(1, 1)))[0].sum(axis=1)
    stereo = np.c_[talk, 0.6 * np.roll(talk, 20)]
    soundfile.write(tmp_path / "a.wav", stereo, RATE, "FLOAT")
    assert len(model.predict(tmp_path)) == 1
    monkeypatch.setattr(model_module, "MAX_UNSEGMENTED_SECONDS", 0)
    expected = [list(cut[:2]) for cut in cut_at_pauses(mono_blocks([stereo], RATE))]
    for found in model.predict(tmp_path), pd.DataFrame(model.predict_stream([stereo])):
        assert found[["start", "end"]].to_numpy().tolist() == expected
        assert "speaker" not in found


ROWS = pd.DataFrame(
    [
        ("a", 6, 7, "ann", "joy", 1),
        ("a", 0, 3, "ann", "joy", 1),
        ("a", 2, 4, "ann", "fear", 4),
        ("a", 4, 6, "bob", "fear", 2),
        ("a", 7, 9, "bob", "", np.nan),
        ("b", 0, 5, "ann", "fear", 5),
        ("c", 0, 9, "", "", np.nan),
    ],
    columns=["file", "start", "end", "speaker", "label", "arousal"],
).assign(p_fear=0.5, p_joy=0.5)


def test_a_summary_counts_time_turns_and_shares_within_each_recording():
    summary = summarize(ROWS, ["fear", "joy"], [])
    assert summary[["file", "speaker"]].sum(axis=1).tolist() == ["aann", "abob", "bann", "c"]
    expected = [
        [5, 2, 3, 1 / 3, 2 / 3],
        [2, 1, 1, 1, 0],
        [5, 1, 1, 1, 0],
        [0, np.nan, 0, np.nan, np.nan],
    ]
    np.testing.assert_allclose(summary.iloc[:, 2:].astype(float), expected)
    np.testing.assert_allclose(summarize(ROWS, [], ["arousal"])["arousal"], [2, 2, 5, np.nan])


def test_the_timeline_has_a_lane_or_a_panel_per_speaker():
    first, _, last = timeline_figure(ROWS, ["fear", "joy"], []).axes
    assert [label.get_text() for label in first.get_yticklabels()] == ["ann", "bob"]
    assert [label.get_text() for label in last.get_yticklabels()] == ["fear", "joy"]
    assert sum(len(bars.get_paths()) for bars in first.collections) == 4
    titles = [axes.get_title("left") for axes in timeline_figure(ROWS, [], ["arousal"]).axes]
    assert titles == ["a, ann", "a, bob", "b, ann", "c"]
