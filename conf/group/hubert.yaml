# Embeddings of HuBERT (Hsu et al., 2021). whisper.yaml explains the settings.
defaults: [whisper]
model: facebook/hubert-base-ls960
