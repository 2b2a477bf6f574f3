# Embeddings of wav2vec 2.0 (Baevski et al., 2020). whisper.yaml explains the settings.
defaults: [whisper]
model: facebook/wav2vec2-base-960h
