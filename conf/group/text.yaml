# Embeddings of the transcript by a text encoder. Needs the extra [neural]. whisper.yaml explains the layers.
_target_: emolab.features.groups.text.TextEncoder
model: FacebookAI/xlm-roberta-base # a Hugging Face id or a folder; this one knows 100 languages
revision: null
asr: null # a Whisper model that transcribes, such as openai/whisper-small; null takes the corpus's transcripts
asr_revision: null
language: null # Whisper's code, such as de; null detects it in each clip
layer_step: 3
first_layer: null
last_layer: null
statistics: [mean] # over the tokens
precision: auto
device: null
