import numpy as np
import pytest
import soundfile

import emolab
from emolab.dsp.audio import AudioError, read_audio
from emolab.errors import UserError
from emolab.models import inference
from tests.recordings import encode, remux, with_tracks
from tests.voices import noise

STEPS = {"selector": {"name": "sffs", "n_features": 6}}


@pytest.fixture(scope="module")
def saved(demo_features, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.emolab"
    emolab.train(demo_features, **STEPS).save(path)
    return path


def test_a_long_recording_and_a_stream_are_labelled_utterance_by_utterance(saved, demo, tmp_path):
    model, clips = emolab.load_model(saved), demo.table[::5]
    parts = [part for file in clips["file"] for part in (read_audio(file), np.zeros(16000, "f"))]
    soundfile.write(tmp_path / "long.wav", np.concatenate(parts), 16000, "FLOAT")
    timeline = model.predict(tmp_path / "long.wav")
    clip_of_piece = np.searchsorted(np.cumsum(list(map(len, parts)))[1::2] / 16000, timeline["end"])
    assert set(clip_of_piece) == set(range(len(clips)))
    assert np.mean(timeline["label"] == clips["label"].to_numpy()[clip_of_piece]) > 0.75
    streamed = [(line["start"], line["label"]) for line in model.predict_stream(parts)]
    assert streamed == list(zip(timeline["start"], timeline["label"], strict=True))


def test_long_recordings_side_by_side_give_what_they_give_in_turn(saved, demo, tmp_path):
    for name, clips in zip("abc", np.split(demo.table["file"][:45].to_numpy(), 3), strict=True):
        parts = [part for file in clips for part in (read_audio(file), np.zeros(16000, "f"))]
        samples = np.concatenate(parts)
        samples[-1] = np.nan if name == "b" else 0
        soundfile.write(tmp_path / f"{name}.wav", samples, 16000, "FLOAT")
    model = emolab.load_model(saved)
    in_turn, together = (model.predict(tmp_path, jobs=n, skip_bad_files=True) for n in (1, 2))
    assert together.equals(in_turn)
    assert {file[-5:] for file in together["file"]} == {"a.wav", "c.wav"}


@pytest.mark.parametrize("padding", [0, 30], ids=["short", "long"])
def test_calls_gaps_and_sound_tracks_are_named(saved, demo, tmp_path, padding):
    one, other = (read_audio(file) for file in demo.table["file"].iloc[[0, -1]])
    pause = np.zeros((1 + padding) * 16000, "f")
    left, right = np.r_[one, pause, 0 * other], np.r_[0 * one, pause, other]
    # FFmpeg's AAC encoder can hang on digital silence.
    left, right = (x + noise(len(x) / 16000, seed) / 300 for seed, x in enumerate([left, right]))
    talk = left + right
    soundfile.write(tmp_path / "call.wav", np.c_[left, right], 16000)
    soundfile.write(tmp_path / "stereo.wav", np.c_[talk, np.roll(talk, 9) / 2], 16000)
    with_tracks(tmp_path / "tracks.mkv", [left, right], default=1)
    source = encode(tmp_path / "raw.aac", talk)
    remux(tmp_path / "gaps.mkv", source, lambda time: time + 2 * (time > 0.5))
    notes = emolab.load_model(saved).predict(tmp_path, jobs=1).attrs["notes"]
    named = {"voices": "call.wav", "gaps (": "gaps.mkv", "sound tracks": "tracks.mkv"}
    for words, name in named.items():
        assert [note.rpartition(": ")[2] for note in notes if words in note] == [f"{name}."]


def test_samples_give_what_their_file_gives(saved, demo):
    model, file = emolab.load_model(saved), demo.table["file"][0]
    from_file = model.predict(file).iloc[0]
    assert model.predict_samples(*soundfile.read(file)).equals(from_file["label":].rename(0))
    integers = soundfile.read(file, dtype="int16", always_2d=True)[0]
    assert model.predict_samples(integers).equals(from_file["label":].rename(0))
    assert list(model.predict_stream([integers])) == list(model.predict_stream([read_audio(file)]))


def test_silence_gets_no_label_and_bad_files_are_named(saved, tmp_path):
    model = emolab.load_model(saved)
    soundfile.write(tmp_path / "quiet.wav", np.zeros(16000), 16000)
    soundfile.write(tmp_path / "long quiet.wav", np.zeros(16000 * 40), 16000)
    beep = 0.3 * np.sin(np.arange(16000) / 5)
    soundfile.write(tmp_path / "beep.wav", beep, 16000)
    (tmp_path / "bad.wav").write_text("no audio")
    with pytest.raises(UserError, match=r"bad\.wav: cannot be decoded"):
        model.predict(tmp_path)
    predictions = model.predict(tmp_path, skip_bad_files=True)
    assert predictions["label"].tolist() == ["", "", ""]
    assert model.predict_samples(beep)["label"] == ""
    assert model.predict_samples(np.zeros(16000))["label"] == ""
    assert "bad.wav" in predictions.attrs["notes"][0]


def test_a_table_of_features_is_read_by_its_names(saved, demo_features):
    model, values = emolab.load_model(saved), demo_features.values
    assert model.predict_features(values.sort_index(axis=1)).equals(model.predict_features(values))
    with pytest.raises(UserError, match="lacks 1 features"):
        model.predict_features(values.iloc[:, 1:])


def test_a_recording_that_fails_half_way_is_left_out_whole(saved, demo, tmp_path, monkeypatch):
    def failing(file, findings):
        yield from (np.r_[read_audio(clip), np.zeros(16000, "f")] for clip in clips)
        raise AudioError("damaged")

    clips = demo.table["file"][:3].tolist()
    soundfile.write(tmp_path / "long.wav", np.zeros(31 * 16000), 16000)
    monkeypatch.setattr(inference, "read_blocks", failing)
    monkeypatch.setattr(inference, "SEGMENTS_PER_BATCH", 1)
    found = emolab.load_model(saved).predict([tmp_path / "long.wav", *clips], skip_bad_files=True)
    assert found["file"].tolist() == clips


def test_arguments_of_the_wrong_kind_are_named(saved, demo, demo_features):
    model = emolab.load_model(saved)
    for call, arguments, said in [
        (model.predict, [np.zeros(100)], "predict_samples"),
        (model.predict_features, [np.zeros((2, 3))], "takes rows of"),
        (emolab.train, [demo], "takes features"),
        (emolab.test, [model, demo_features], "a model and a corpus"),
        (emolab.test, [saved, demo], "a model and a corpus"),
    ]:
        with pytest.raises(UserError, match=said):
            call(*arguments)


def test_a_table_without_labels_is_labelled_as_its_corpus(saved, demo):
    model, corpus = emolab.load_model(saved), demo.take(demo.table.index < 5)
    expected = model.predict(corpus)
    assert model.predict(corpus.table)[expected.columns].equals(expected)
    paths = corpus.table[["file"]].rename(columns={"file": "path"})
    assert model.predict(paths).equals(paths.join(expected.drop(columns="speaker")))


def test_what_is_not_speech_is_not_counted_for_adaptation(saved, tmp_path):
    soundfile.write(tmp_path / "silence.wav", np.zeros(16000), 16000)
    adaptation = {"name": "unlabelled", "shares": "even"}
    found = emolab.load_model(saved).predict(tmp_path, adaptation=adaptation)
    assert found["label"].tolist() == [""]
    assert ["no speech" in note for note in found.attrs["notes"]] == [True]
