"""Tiny encoders with random weights. A test that builds one is skipped without torch."""

import pytest

LAYERS, WIDTH = 2, 16


def _seeded_transformers():
    pytest.importorskip("torch", reason="needs the extra [neural]").manual_seed(0)
    return pytest.importorskip("transformers", reason="needs the extra [neural]")


def save_whisper(folder, positions=1500):
    transformers = _seeded_transformers()
    stack = {"layers": LAYERS, "attention_heads": 2, "ffn_dim": 32}
    sizes = {f"{half}_{key}": n for half in ("encoder", "decoder") for key, n in stack.items()}
    config = transformers.WhisperConfig(
        d_model=WIDTH, max_source_positions=positions, init_std=0.2, **sizes
    )
    model = transformers.WhisperForConditionalGeneration(config).eval()
    model.save_pretrained(folder)
    transformers.WhisperFeatureExtractor().save_pretrained(folder)
    return model


def save_waveform_model(folder, kind, **options):
    transformers = _seeded_transformers()
    config = transformers.AutoConfig.for_model(
        kind,
        hidden_size=WIDTH,
        num_hidden_layers=LAYERS,
        num_attention_heads=2,
        intermediate_size=32,
        conv_dim=[8] * 7,
        vocab_size=8,
        **options,
    )
    model = transformers.AutoModelForCTC.from_config(config).eval()
    model.save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    return model.base_model


def save_text_model(folder, words, kind="bert"):
    transformers = _seeded_transformers()
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    sizes = {"num_hidden_layers": LAYERS, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(vocabulary), hidden_size=WIDTH, max_position_embeddings=34, **sizes
    )
    model = transformers.AutoModel.from_config(config).eval()
    model.save_pretrained(folder)
    tokenizer = transformers.BertTokenizer(vocab={word: n for n, word in enumerate(vocabulary)})
    tokenizer.save_pretrained(folder)
    return model, tokenizer
