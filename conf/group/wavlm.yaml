# Embeddings of WavLM (Chen et al., 2022). whisper.yaml explains the settings.
defaults: [whisper]
model: microsoft/wavlm-base-plus
