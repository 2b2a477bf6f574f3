"""Confounds reach every run: they are refused, evened out or named."""

import av
import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr

import emolab
from emolab.errors import UserError

ODD = np.arange(40) % 2 == 1


def stored_as(suffix, rate=16_000, **options):
    def write(stem, samples):
        soundfile.write(f"{stem}.{suffix}", soxr.resample(samples, 16_000, rate), rate, **options)
        return f"{stem}.{suffix}"

    return write


def mp3_at(kbps):
    return encoded_at(kbps, "libmp3lame", "mp3")


def opus_at(kbps):
    return encoded_at(kbps, "libopus", "opus")


def encoded_at(kbps, codec, suffix):
    def write(stem, samples):
        with av.open(f"{stem}.{suffix}", "w") as container:
            stream = container.add_stream(codec, rate=16_000, layout="mono")
            stream.codec_context.bit_rate, stream.codec_context.thread_count = 1000 * kbps, 1
            frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
            frame.sample_rate = 16_000
            container.mux([*stream.encode(frame), *stream.encode(None)])
        return f"{stem}.{suffix}"

    return write


WAV = stored_as("wav")


@pytest.fixture
def corpus_of(demo, tmp_path):
    def build(odd, even, rows=ODD, **options):
        files = [
            (odd if changed else even)(tmp_path / str(n), soundfile.read(file, dtype="float32")[0])
            for n, (file, changed) in enumerate(zip(demo.table["file"][::3], rows, strict=True))
        ]
        answers = {"label": np.where(ODD, "a", "b"), "arousal": ODD + np.linspace(0, 0.5, 40)}
        return emolab.load_corpus(pd.DataFrame({"file": files, **answers}), **options)

    return build


@pytest.mark.parametrize(
    ("odd", "even", "options"),
    [
        (mp3_at(48), WAV, {}),
        (mp3_at(48), WAV, {"targets": "arousal"}),
        (mp3_at(48), mp3_at(128), {}),
        (mp3_at(32), mp3_at(56), {}),
        (mp3_at(56), mp3_at(64), {}),
        (opus_at(24), opus_at(40), {}),
        (stored_as("ogg"), mp3_at(64), {}),
        (stored_as("wav", subtype="ULAW"), WAV, {}),
        (stored_as("wav", subtype="PCM_U8"), WAV, {}),
    ],
)
def test_a_lossy_encoding_that_gives_the_label_away_is_refused(corpus_of, odd, even, options):
    corpus = corpus_of(odd, even, **options)
    with pytest.raises(UserError, match=r"Encoding is confounded.*allow_confounds=true"):
        emolab.extract(corpus, "std.zcr")
    notes = emolab.extract(corpus, "std.zcr", allow_confounds=True).corpus.notes
    assert any(note.startswith("Encoding is confounded") for note in notes)
    assert "encoding" in set(emolab.check(corpus).confounds["property"])


@pytest.mark.parametrize(
    ("odd", "even", "rows"),
    [
        (stored_as("flac", subtype="PCM_24"), WAV, ODD),
        (stored_as("wav", subtype="FLOAT"), WAV, ODD),
        (mp3_at(48), WAV, np.arange(40) < 20),
        (stored_as("ogg"), stored_as("ogg"), ODD),
        (opus_at(24), opus_at(24), ODD),
        (mp3_at(56), mp3_at(64), np.arange(40) < 20),
    ],
)
def test_storage_that_tells_nothing_is_left_alone(corpus_of, odd, even, rows):
    features = emolab.extract(corpus_of(odd, even, rows), "std.zcr")
    assert not any("confounded" in note for note in features.corpus.notes)


def test_the_trace_of_resampling_one_class_is_filtered_away(corpus_of):
    features = emolab.extract(corpus_of(stored_as("wav", rate=44_100), WAV), "std.zcr")
    assert 6000 < features.bandwidth < 7000


def test_a_saved_model_is_tested_anyway_and_no_option_is_offered_that_test_lacks(corpus_of):
    model = emolab.train(emolab.extract(corpus_of(WAV, WAV), "std.zcr"), selector="none")
    corpus = corpus_of(stored_as("wav", rate=8000, subtype="ULAW"), WAV)
    notes = " ".join(emolab.test(model, corpus).data.corpus.notes)
    assert "Encoding is confounded" in notes and "Bandwidth is confounded" in notes
    assert "bandwidth=" not in notes


def test_a_run_names_speakers_and_sexes_that_are_confounded_with_the_label(demo):
    table = demo.table[["file", "speaker", "sex"]]
    corpus = emolab.load_corpus(table.assign(label=table["sex"].str[0] + "x"))
    notes = " ".join(emolab.extract(corpus, "std.zcr").corpus.notes)
    assert "Speaker is confounded" in notes and "Sex is confounded" in notes


def test_the_command_line_refuses_too_and_a_run_records_the_permission(corpus_of, project):
    corpus_of(mp3_at(48), WAV).table[["file", "label"]].to_csv("m.csv", index=False)
    line = "dataset=m.csv features=std.zcr selector=none protocol=kfold protocol.folds=2"
    with pytest.raises(UserError, match="Encoding is confounded"):
        project(line)
    project(f"{line} allow_confounds=true")
    assert project.scored()[0].data.params["allow_confounds"] == "true"


@pytest.mark.parametrize("suffix", ["csv", "parquet", "arff"])
def test_an_exported_table_keeps_which_rows_share_audio(demo, bare_project, suffix):
    table = demo.table[["file", "label", "speaker"]][::10].reset_index(drop=True)
    copies = [mp3_at(64)(n, soundfile.read(table["file"][n], dtype="float32")[0]) for n in (0, 5)]
    rows = pd.concat([table, table.loc[[0, 5]].assign(file=copies)])
    rows.to_csv("m.csv", index=False)
    bare_project(f"extract dataset=m.csv features=std.pitch out=f.{suffix}")
    features = emolab.extract(emolab.load_corpus("table", path=f"f.{suffix}"))
    assert pd.factorize(features.identities)[0].tolist() == [*range(12), 0, 5]
