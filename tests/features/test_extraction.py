import dataclasses
import errno
import multiprocessing
import os
import shutil
import signal
import zipfile

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr

import emolab
from emolab.errors import UserError
from emolab.features.group import Column, FeatureGroup
from emolab.features.selection import make_groups
from tests.tables import prepare
from tests.voices import noise, vowel, whisper

CALLS = []


@dataclasses.dataclass(frozen=True)
class Peak(FeatureGroup):
    name = "peak"
    gain: float = 1.0

    def columns(self):
        return [Column("max", "1", "the highest sample")]

    def __call__(self, utterance):
        CALLS.append(self)
        if len(CALLS) == int(os.environ.get("DIE_AT_CALL", -1)):
            os.kill(os.getpid(), signal.SIGKILL)
        return np.array([self.gain * utterance.samples.max()])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("EMOLAB_CACHE", str(tmp_path / "cache"))
    (tmp_path / "audio").mkdir()
    for number in range(20):
        soundfile.write(tmp_path / "audio" / f"{number:02}.wav", noise(0.2, number), 16000, "FLOAT")
    CALLS.clear()
    return tmp_path / "audio"


def corpus_in(folder, *more):
    files = [*map(str, folder.iterdir()), *(str(folder / name) for name in more)]
    return prepare("mine", pd.DataFrame({"file": files, "label": "a"}))


def computed(folder, group=None, jobs=1):
    """Extract, check every value, and count the utterances that the cache lacked."""
    group, corpus = group or Peak(), corpus_in(folder)
    CALLS.clear()
    values = emolab.extract(corpus, [group], jobs=jobs).values["peak.max"]
    peaks = [soundfile.read(file)[0].max() for file in corpus.table["file"]]
    np.testing.assert_allclose(values, group.gain * np.array(peaks), rtol=1e-6)
    return len(CALLS)


def test_the_cache_follows_content_and_parameters_not_names_and_times(folder):
    assert [computed(folder), computed(folder)] == [20, 0]
    (folder / "00.wav").rename(folder / "renamed.wav")
    assert computed(folder) == 0
    before = (folder / "01.wav").stat()
    soundfile.write(folder / "01.wav", noise(0.2, 99), 16000, "FLOAT")
    os.utime(folder / "01.wav", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert computed(folder) == 1
    assert computed(folder, Peak(gain=2.0)) == 20
    assert len(list(folder.iterdir())) == 20


def test_damage_to_any_byte_costs_one_batch_and_never_a_wrong_value(folder):
    computed(folder)
    for position in [*range(0, 330, 7), None]:
        batch = max((folder.parent / "cache").glob("features/peak-*/*.zip"), key=os.path.getsize)
        data = bytearray(batch.read_bytes())
        if position is None:
            del data[len(data) // 2 :]
        else:
            data[position % len(data)] ^= 0x55
        batch.write_bytes(data)
        assert computed(folder) <= 4


def in_processes(count, target):
    processes = [multiprocessing.get_context("fork").Process(target=target) for _ in range(count)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return [process.exitcode for process in processes]


def test_a_kill_keeps_the_finished_batches(folder, monkeypatch):
    monkeypatch.setenv("DIE_AT_CALL", "15")
    assert in_processes(1, lambda: computed(folder)) == [-signal.SIGKILL]
    monkeypatch.delenv("DIE_AT_CALL")
    assert 6 <= computed(folder) <= 9


def test_runs_can_share_a_cache(folder):
    assert in_processes(3, lambda: computed(folder, jobs=2)) == [0, 0, 0]
    assert computed(folder) == 0


def test_a_full_disk_costs_only_the_caching(folder, monkeypatch):
    write, written = zipfile.ZipFile.writestr, []

    def until_full(*arguments):
        written.append(None)
        if len(written) > 13:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(zipfile.ZipFile, "writestr", until_full)
        assert computed(folder) == 20
        assert "No space left" in emolab.extract(corpus_in(folder), [Peak()]).corpus.notes[0]
    assert 0 < computed(folder) < 20
    left = {file.suffix for file in (folder.parent / "cache").glob("features/*/*")}
    assert left == {".zip", ".index"}


def test_one_error_names_every_bad_file_and_keeps_the_rest(folder):
    (folder / "empty.wav").touch()
    (folder / "text.wav").write_text("not audio at all")
    (folder / "lfs.wav").write_text("version https://git-lfs.github.com/spec/v1\n")
    soundfile.write(folder / "nan.wav", np.array([0, np.nan, 0]), 16000, "FLOAT")
    corpus = corpus_in(folder, "gone.wav")
    with pytest.raises(UserError) as raised:
        emolab.extract(corpus, [Peak()], jobs=1)
    causes = {"empty": "empty", "text": "decoded", "lfs": "LFS", "nan": "NaN", "gone": "missing"}
    for name, cause in causes.items():
        assert any(
            f"{name}.wav:" in line and cause in line.partition(".wav:")[2]
            for line in str(raised.value).splitlines()
        )
    CALLS.clear()
    features = emolab.extract(corpus, [Peak()], skip_bad_files=True, jobs=1)
    assert (len(features.values), len(features.skipped), len(CALLS)) == (20, 5, 0)


def test_an_utterance_past_the_limit_is_refused_before_any_work(folder):
    soundfile.write(folder / "long.flac", np.zeros(601 * 8000), 8000)
    with pytest.raises(UserError, match=r"long\.flac: longer than 10 minutes.*start and end"):
        emolab.extract(corpus_in(folder), [Peak()])
    assert not CALLS


def test_silent_whispered_short_and_copied_files_stay_and_are_named(tmp_path):
    clips = {
        "silent": np.zeros(8000),
        "whisper": whisper(),
        "short": noise(0.004),
        "ok": vowel(120),
    }
    for name, samples in clips.items():
        soundfile.write(tmp_path / f"{name}.wav", samples, 16000, "PCM_16")
    soundfile.write(
        tmp_path / "copy.flac", soundfile.read(tmp_path / "ok.wav", dtype="int16")[0], 16000
    )
    features = emolab.extract(corpus_in(tmp_path), "std.pitch")
    assert features.values.isna().all(axis=1).tolist() == [False, False, True, True, True]
    silent, short, undefined, copies = features.corpus.notes
    assert silent.endswith("silent: silent.wav.")
    assert short.endswith("short: short.wav.")
    assert undefined.endswith("short.wav, silent.wav, whisper.wav.")
    assert copies.endswith("copy.flac, ok.wav.")


def test_jobs_and_the_cache_change_no_bit(demo, demo_features, tmp_path, monkeypatch):
    for jobs in (1, 2):
        monkeypatch.setenv("EMOLAB_CACHE", str(tmp_path))
        for _ in ("cold", "warm"):
            again = emolab.extract(demo, "int+std+vq", jobs=jobs)
            pd.testing.assert_frame_equal(again.values, demo_features.values, check_exact=True)
        shutil.rmtree(tmp_path / "features")


def test_names_select_groups_and_parts():
    assert [group.name for group in make_groups("int+std.zcr+int")] == ["std.zcr", "int"]
    assert make_groups("std+std.pitch") == make_groups("std")
    with pytest.raises(UserError, match=r"Did you mean 'std\.pitch'"):
        make_groups("std.pich")


def test_a_copy_is_recognised_in_another_format_and_nothing_else_is(demo, tmp_path):
    clips = [soundfile.read(file, frames=15_000)[0] for file in demo.table["file"][:20]]
    for number, samples in enumerate(clips):
        soundfile.write(tmp_path / f"clip{number:02}.wav", samples, 16000)
    for suffix in ("flac", "mp3"):
        louder = soxr.resample(0.5 * clips[0], 16000, 44100)
        soundfile.write(tmp_path / f"copy.{suffix}", np.column_stack([louder, louder]), 44100)
    identities = emolab.extract(corpus_in(tmp_path), [Peak()]).identities
    assert len(set(identities)) == 20
    assert identities[0] == identities[-1] == identities[-2]
