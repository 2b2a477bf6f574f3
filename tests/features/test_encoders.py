"""On tiny models with random weights: they show the arithmetic, and nothing about accuracy."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emolab
from emolab import catalog
from emolab._runtime.parallel import Workers
from emolab.api.evaluating import EvaluationPlan
from emolab.dsp.audio import read_audio
from emolab.errors import UserError
from emolab.features.group import Utterance
from emolab.features.groups import encoders
from emolab.features.groups.encoders import Encoder, pool
from emolab.features.selection import make_groups
from emolab.neural.checkpoints import WAVEFORM_TYPES
from tests.tiny_encoders import LAYERS, WIDTH, save_waveform_model, save_whisper
from tests.voices import sentence

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
safetensors = pytest.importorskip("safetensors.torch")
hub = pytest.importorskip("huggingface_hub")
packing = pytest.importorskip("emolab.neural.cpu_kernels")
Quantised = pytest.importorskip("emolab.neural.cpu_kernels").Quantised

COMMIT = "0123456789" * 4


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whisper")
    save_whisper(folder)
    return folder


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "copy")


@pytest.fixture
def empty_hub(tmp_path, monkeypatch):
    """The hub's cache folder, with the network switched off."""
    monkeypatch.setattr(hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(hub.constants, "HF_HUB_OFFLINE", True)
    return tmp_path / "hub"


def noise(samples):
    return np.random.default_rng(0).normal(0, 0.1, samples).astype(np.float32)


def check_against_layers(group, samples, layers, run):
    """The group's named values equal statistics of what `layers` put out during `run`."""
    outputs = []
    for layer in layers:
        layer.register_forward_hook(lambda _, __, output: outputs.append(output))
    with torch.no_grad():
        run()
    expected = {}
    for number, output in enumerate(outputs, 1):
        states = (output[0] if isinstance(output, tuple) else output)[0]
        states = torch.nn.functional.layer_norm(states, [WIDTH]).numpy()
        for name in ("mean", "std", "max", "min"):
            for unit, value in enumerate(getattr(states, name)(axis=0)):
                expected[f"whisper.layer{number:02}.{name}.{unit}"] = value
    values = dict(zip(group.column_names(), group(Utterance(samples)), strict=True))
    assert values == pytest.approx(expected, abs=1e-4)


def exact(folder):
    return Encoder(str(folder), statistics=["min", "max", "std", "mean"], precision="float32")


def test_values_are_those_of_a_stock_encoder_built_for_the_clips_length(tmp_path):
    encoder = save_whisper(tmp_path, positions=50).model.encoder
    samples = noise(16000)
    front_end = transformers.WhisperFeatureExtractor(chunk_length=1)
    spectra = front_end(samples, sampling_rate=16000, return_tensors="pt").input_features
    check_against_layers(exact(tmp_path), samples, encoder.layers, lambda: encoder(spectra))


@pytest.mark.parametrize("kind", WAVEFORM_TYPES)
def test_values_are_those_of_the_stock_waveform_model(kind, tmp_path):
    model = save_waveform_model(tmp_path, kind)
    samples = noise(8000)
    scaled = torch.from_numpy((samples - samples.mean()) / samples.std())[None]
    check_against_layers(exact(tmp_path), samples, model.encoder.layers, lambda: model(scaled))
    assert np.isfinite(Encoder(str(tmp_path), precision="bfloat16")(Utterance(noise(400)))).all()


def test_values_are_those_of_the_stock_w2v_bert(tmp_path):
    model = save_waveform_model(tmp_path, "wav2vec2-bert")
    front_end = transformers.SeamlessM4TFeatureExtractor()
    front_end.save_pretrained(tmp_path)
    samples = noise(8240)
    spectra = front_end(samples, sampling_rate=16000, return_tensors="pt")
    check_against_layers(exact(tmp_path), samples, model.encoder.layers, lambda: model(**spectra))
    assert np.isfinite(Encoder(str(tmp_path), precision="bfloat16")(Utterance(noise(400)))).all()


@pytest.mark.parametrize("kind", ["whisper", "wav2vec2-conformer", "wav2vec2"])
def test_layers_above_the_last_need_no_weights_and_change_nothing(kind, tmp_path):
    if kind == "whisper":
        save_whisper(tmp_path)
    else:
        save_waveform_model(tmp_path, kind, do_stable_layer_norm=True)
    file = tmp_path / "model.safetensors"
    # A final layer norm with weights of 1 would go unnoticed.
    weights = safetensors.load_file(file)
    weights |= {
        name: w + torch.rand_like(w) for name, w in weights.items() if ".layer_norm." in name
    }
    safetensors.save_file(weights, file)
    both = Encoder(str(tmp_path), precision="float32")(Utterance(noise(4000)))
    safetensors.save_file(
        {name: w for name, w in weights.items() if ".layers.1." not in name}, file
    )
    first = Encoder(str(tmp_path), last_layer=1, precision="float32")(Utterance(noise(4000)))
    assert first == pytest.approx(both[: 2 * WIDTH], abs=1e-5)


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"first_layer": 2}, "2"),
        ({"last_layer": 9}, "12"),
        ({"first_layer": 4, "last_layer": 6}, "2"),
    ],
)
def test_a_model_that_lacks_the_layers_asked_for_gives_its_last(folder, options, kept):
    names = Encoder(str(folder), **options).column_names()
    assert {name.split(".")[1] for name in names} == {f"layer0{layer}" for layer in kept}


def test_the_level_and_the_silence_around_speech_can_be_set_aside(folder):
    speech, silence = sentence(), np.zeros(16000, np.float32)
    for option, altered in [
        ({"absolute_level": False}, speech / 10),
        ({"trim": True}, np.r_[silence, speech, silence]),
    ]:
        plain, steady = (Encoder(str(folder), precision="float32", **o) for o in ({}, option))
        assert abs(plain(Utterance(altered)) - plain(Utterance(speech))).max() > 0.05
        assert steady(Utterance(altered)) == pytest.approx(steady(Utterance(speech)), abs=1e-3)
        assert steady.definition() == plain.definition() | option


def test_a_layer_step_keeps_those_layers_under_their_own_names(folder):
    every, second = (
        dict(zip(group.column_names(), group(Utterance(noise(4000))), strict=True))
        for group in (Encoder(str(folder)), Encoder(str(folder), layer_step=2))
    )
    assert second == {name: value for name, value in every.items() if ".layer02." in name}


def test_bfloat16_is_near_float32_and_has_another_cache_key(folder):
    fine, coarse = (Encoder(str(folder), precision=name) for name in ("float32", "bfloat16"))
    assert 0 < abs(fine(Utterance(noise(16000))) - coarse(Utterance(noise(16000)))).max() < 0.05
    assert fine.definition() != coarse.definition()


def test_int8_is_near_float32_and_the_same_without_onednn(copy, folder, monkeypatch):
    def values(model, precision):
        return Encoder(str(model), precision=precision)(Utterance(noise(8000)))

    fine, coarse = values(folder, "float32"), values(folder, "int8")
    assert 0 < abs(coarse - fine).max() < 0.05
    monkeypatch.setattr("emolab.neural.cpu_kernels.can_pack", lambda _: False)
    assert abs(values(copy, "int8") - coarse).max() < abs(coarse - fine).max() / 4


@pytest.mark.parametrize(
    ("native", "device", "precision"),
    [(True, "cpu", "bfloat16"), (False, "cpu", "float32"), (True, "cuda", "float32")],
)
def test_auto_takes_bfloat16_only_where_it_is_fast(folder, monkeypatch, native, device, precision):
    monkeypatch.setattr(encoders, "cpu_has_bfloat16", lambda: native)
    monkeypatch.setattr("emolab.neural.devices.accelerator", lambda: ("cuda", 1))
    group = Encoder(str(folder), device=device)
    assert group.definition()["precision"] == precision
    assert group.forkable == (device == "cpu")


@given(st.lists(st.integers(1, 9), min_size=1, max_size=4))
def test_pooling_windows_equals_pooling_all_frames(lengths):
    windows = [np.random.default_rng(n).normal(n, 1, (2, n, 3)) for n in lengths]
    for name, values in pool(windows).items():
        expected = getattr(np.concatenate(windows, axis=1), name)(axis=1)
        np.testing.assert_allclose(values, expected, atol=1e-12)


def test_a_long_clip_is_heard_to_its_end(folder):
    first, second = noise(20 * 16000), noise(20 * 16000) ** 3
    group = Encoder(str(folder), statistics=["mean"])
    halves = [group(Utterance(half)) for half in (first, second)]
    whole = group(Utterance(np.r_[first, second]))
    np.testing.assert_allclose(whole, np.mean(halves, axis=0), atol=2e-7)  # float32's rounding


@given(length=st.integers(1, 2000), gain=st.sampled_from([0, 1e-20, 1, 1e4]))
def test_short_clips_give_the_declared_columns(folder, length, gain):
    values = Encoder(str(folder))(Utterance(gain * noise(length)))
    assert values.shape == (LAYERS * 2 * WIDTH,)
    assert (np.isfinite(values) if gain and length >= 400 else np.isnan(values)).all()


def test_a_forked_worker_gives_the_parents_values(folder):
    group, utterance = Encoder(str(folder)), Utterance(noise(16000))
    expected = group(utterance)
    np.testing.assert_array_equal(list(Workers(2).map(group, [utterance] * 2)), [expected] * 2)


def test_a_stored_definition_builds_the_same_group(folder):
    spec = catalog.read("group", "whisper")
    stored = json.loads(json.dumps(catalog.build({**spec, "model": str(folder)}).definition()))
    rebuilt = catalog.build({key: stored.get(key, default) for key, default in spec.items()})
    assert rebuilt.definition() == stored


def test_changed_weights_change_the_revision_and_fail_a_pinned_one(copy):
    revision = Encoder(str(copy)).definition()["revision"]
    weights = safetensors.load_file(copy / "model.safetensors")
    doubled = {name: 2 * tensor for name, tensor in weights.items()}
    safetensors.save_file(doubled, copy / "model.safetensors")
    assert Encoder(str(copy)).definition()["revision"] != revision
    with pytest.raises(UserError, match="files have changed"):
        Encoder(str(copy), revision=revision)


@pytest.mark.parametrize("revision", [None, COMMIT])
def test_a_model_on_disk_is_used_without_asking_the_hub(folder, empty_hub, monkeypatch, revision):
    cached = empty_hub / "models--lab--tiny"
    shutil.copytree(folder, cached / "snapshots" / COMMIT)
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text(COMMIT)
    monkeypatch.setattr(hub, "hf_hub_download", lambda *_, **__: pytest.fail("asked the hub"))
    group = Encoder("lab/tiny", revision=revision)
    assert group.definition()["revision"] == COMMIT
    assert np.isfinite(group(Utterance(noise(1000)))).all()


@pytest.mark.parametrize("model", ["lab/absent", "/no/such/folder"])
def test_an_unreachable_model_names_the_remedy(empty_hub, model):
    with pytest.raises(UserError, match=r"group\.whisper\.model"):
        Encoder(model)


def test_torch_still_has_the_private_operators_that_we_call():
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        pytest.skip("needs an x86 processor")
    assert packing.can_pack(torch.float32)
    assert packing.can_pack(torch.bfloat16) in (True, False)
    torch.manual_seed(0)
    layer, frames = torch.nn.Linear(32, 8), torch.randn(1, 5, 32)
    with torch.inference_mode():
        torch.testing.assert_close(packing.Packed(layer)(frames), layer(frames))
        torch.testing.assert_close(*(Quantised(layer, packed=p)(frames) for p in (True, False)))


def test_missing_weights_are_not_made_up(copy):
    weights = safetensors.load_file(copy / "model.safetensors")
    del weights["model.encoder.conv1.weight"]
    safetensors.save_file(weights, copy / "model.safetensors")
    with pytest.raises(UserError, match=r"conv1\.weight"):
        Encoder(str(copy))(Utterance(noise(1000)))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("config.json", '{"model_type": "bert"}', "of the type bert"),
        ("config.json", "{", "not valid JSON"),
        ("model.safetensors", "cut short", "cannot be loaded"),
    ],
)
def test_a_foreign_or_damaged_model_is_refused(copy, name, content, message):
    (copy / name).write_text(content)
    with pytest.raises(UserError, match=message):
        Encoder(str(copy))(Utterance(noise(1000)))


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"precision": "bf16"}, "Did you mean 'bfloat16'"),
        ({"statistics": ["maen"]}, "Did you mean 'mean'"),
        ({"statistics": "mean"}, "must be a list"),
        ({"layer_step": 3}, "from 1 to 2"),
        ({"last_layer": 0}, "a layer's number"),
        ({"first_layer": 2, "last_layer": 1}, "lies below"),
        ({"device": "gpu"}, "Cannot use the device gpu"),
    ],
)
def test_a_wrong_option_is_named(folder, option, message):
    with pytest.raises(UserError, match=message):
        Encoder(str(folder), **option)(Utterance(noise(1000)))


def test_a_missing_extra_is_named_before_the_model_is_sought(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(UserError, match=r"needs torch.*\[neural\]"):
        Encoder("/no/such/folder")


def test_a_warm_run_does_not_import_torch(folder):
    script = (
        "import sys; from emolab.features.groups.encoders import Encoder;"
        "group = Encoder(sys.argv[1]);"
        "group.columns(); group.definition(); assert not {'torch', 'transformers'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", script, folder], check=True)


@pytest.mark.parametrize("family", ["whisper", "w2vbert", "wavlm", "hubert", "wav2vec2"])
def test_each_family_is_a_group_of_its_own(folder, family):
    [group] = make_groups(family, {family: {"model": str(folder)}})
    assert group.column_names()[0].startswith(f"{family}.layer0")
    assert group.definition()["name"] == family


def test_two_families_are_mixed(demo, folder, tmp_path):
    save_waveform_model(tmp_path, "wavlm")
    corpus = demo.take(demo.table.index < 3)
    settings = {"whisper": {"model": str(folder)}, "wavlm": {"model": str(tmp_path)}}
    both = emolab.extract(corpus, "whisper+wavlm", settings=settings).values
    expected = Encoder(str(tmp_path))(Utterance(read_audio(corpus.table["file"][2])))
    np.testing.assert_array_equal(both.filter(like="wavlm.").iloc[2], expected)
    assert both.shape[1] == 2 * len(expected)


@pytest.mark.parametrize("augmentation", ["none", "telephone"])
def test_other_layers_of_an_encoded_clip_come_from_the_cache(demo, copy, monkeypatch, augmentation):
    corpus = demo.take(demo.table.index % 10 == 0)
    plan = EvaluationPlan.of(corpus, augmentation=augmentation)

    def tables(**layers):
        settings = {"whisper": {"model": str(copy), **layers}}
        features, _ = plan.prepare(emolab.extract(corpus, "whisper", settings=settings), Workers(1))
        return [features.values, *features.copies]

    second = tables(first_layer=2)
    first_clip = Utterance(read_audio(corpus.table["file"][0]))
    expected = Encoder(str(copy), last_layer=1)(first_clip)
    monkeypatch.setattr(Encoder, "encode", lambda *_: pytest.fail("it was encoded again"))
    first, both = tables(last_layer=1), tables()
    np.testing.assert_array_equal(first[0].iloc[0], expected)
    for lower, upper, whole in zip(first, second, both, strict=True):
        assert lower.join(upper).equals(whole)


def test_frames_are_what_the_features_pool(folder):
    group, utterance = Encoder(str(folder), statistics=["mean"]), Utterance(noise(8000))
    assert group.frames(utterance).shape == (LAYERS, 25, WIDTH)
    assert group.frames(utterance).mean(axis=1).ravel() == pytest.approx(group(utterance), abs=1e-5)
