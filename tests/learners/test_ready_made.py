"""Checkpoints with random weights in the layouts of published models, against transformers."""

import json

import numpy as np
import pytest

import emolab
from emolab.dsp.audio import read_audio
from emolab.errors import UserError
from tests.tiny_encoders import WIDTH, save_waveform_model

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
safetensors = pytest.importorskip("safetensors.torch")

LABELS = {0: "neu", 1: "Happy", 2: "ang", 3: "sad"}
SMALL = {"hidden_size": WIDTH, "num_hidden_layers": 1, "num_attention_heads": 2}
WAVEFORM = SMALL | {"intermediate_size": 32, "conv_dim": [8] * 7, "initializer_range": 0.5}
KINDS = {
    "wav2vec2": (WAVEFORM | {"use_weighted_layer_sum": True}, "Wav2Vec2"),
    "wavlm": (WAVEFORM, "Wav2Vec2"),
    "wav2vec2-bert": (WAVEFORM, "SeamlessM4T"),
    "whisper": (
        {"d_model": WIDTH, "encoder_layers": 1, "encoder_attention_heads": 2, "init_std": 0.5},
        "Whisper",
    ),
    "audio-spectrogram-transformer": (SMALL | {"initializer_range": 0.5}, "AST"),
}


@pytest.fixture(scope="module")
def corpus(demo):
    return demo.take(demo.table.index % 31 == 0)


def save_classifier(folder, kind, **options):
    torch.manual_seed(0)
    sizes, extractor = KINDS[kind]
    config = transformers.AutoConfig.for_model(kind, **sizes, **({"id2label": LABELS} | options))
    transformers.AutoModelForAudioClassification.from_config(config).save_pretrained(folder)
    getattr(transformers, f"{extractor}FeatureExtractor")().save_pretrained(folder)


@pytest.mark.parametrize("kind", KINDS)
def test_probabilities_are_those_of_transformers_pipeline(kind, tmp_path, corpus):
    save_classifier(tmp_path, kind)
    pipeline = transformers.pipeline("audio-classification", str(tmp_path), device="cpu")
    predictions = emolab.load_model(tmp_path).predict(corpus)
    for _, row in predictions.iterrows():
        expected = {
            f"p_{x['label'].lower()}": x["score"] for x in pipeline(read_audio(row["file"]))
        }
        assert row.filter(like="p_").to_dict() == pytest.approx(expected, abs=1e-4)
    assert predictions.filter(like="p_").std().max() > 1e-3


def test_a_test_matches_the_classes_and_warns_of_unknown_overlap(tmp_path, corpus, project):
    save_classifier(folder := tmp_path / "published", "wav2vec2")
    evaluation = emolab.test(emolab.load_model(folder), corpus, conditions=["gain"])
    assert set(evaluation.predictions["label"]) <= {"neu", "happy", "ang", "sad"}
    assert len(evaluation.predictions) == len(corpus.table)
    assert evaluation.speaker_independent is None
    emolab.load_model(folder).save(tmp_path / "copy.emolab")
    assert (
        emolab.test(emolab.load_model(tmp_path / "copy.emolab"), corpus).score == evaluation.score
    )
    shown = project(f"test model={folder} dataset=demo dataset.where={{speaker:f1}}")
    assert "training data is unknown" in " ".join(shown.split())


def test_audeerings_layout_gives_ratings_without_its_code(tmp_path, corpus):
    names = {0: "arousal", 1: "dominance", 2: "valence"}
    encoder = save_waveform_model(tmp_path, "wav2vec2", do_stable_layer_norm=True, id2label=names)
    dense, output = torch.nn.Linear(WIDTH, WIDTH), torch.nn.Linear(WIDTH, 3)
    parts = {"wav2vec2.": encoder, "classifier.dense.": dense, "classifier.out_proj.": output}
    weights = {n: w for p, part in parts.items() for n, w in part.state_dict(prefix=p).items()}
    safetensors.save_file(weights, tmp_path / "model.safetensors")
    config = json.loads((tmp_path / "config.json").read_text())
    config |= {"architectures": ["Wav2Vec2ForSpeechClassification"], "problem_type": "regression"}
    (tmp_path / "config.json").write_text(json.dumps(config))

    model = emolab.load_model(tmp_path)
    samples = torch.tensor(read_audio(corpus.table["file"][0]))
    with torch.no_grad():
        states = encoder(((samples - samples.mean()) / samples.std())[None]).last_hidden_state
        expected = output(dense(states.mean(1)).tanh())[0]
    np.testing.assert_allclose(model.predict(corpus)[model.targets].iloc[0], expected, atol=1e-4)
    rated = corpus.table[["file", "speaker"]].assign(valence=[1, 7, 4, 2])
    evaluation = emolab.test(model, emolab.load_corpus(rated, targets=["valence"], scale=[1, 7]))
    assert evaluation.predictions["valence"].tolist() == pytest.approx([0, 1, 0.5, 1 / 6])


def test_an_encoder_without_a_trained_classifier_is_refused(tmp_path):
    save_waveform_model(tmp_path, "wav2vec2")
    with pytest.raises(UserError, match="not a trained classifier"):
        emolab.load_model(tmp_path)


def test_a_classifier_of_another_layout_is_not_filled_with_random_weights(tmp_path, corpus):
    save_classifier(tmp_path, "wav2vec2")
    weights = safetensors.load_file(file := tmp_path / "model.safetensors")
    safetensors.save_file({n.replace("projector", "dense"): w for n, w in weights.items()}, file)
    with pytest.raises(UserError, match="lacks weights, such as projector"):
        emolab.load_model(tmp_path).predict(corpus)


@pytest.mark.parametrize("name", ["models/best.emolab", "tests/absent", "absent"])
def test_a_mistyped_path_is_not_sent_to_the_hub(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tests").mkdir()
    with pytest.raises(UserError, match="There is no model file"):
        emolab.load_model(name)
