# Pooled hidden states of the layers of a pretrained speech encoder. Needs the extra [neural].
_target_: emolab.features.groups.whisper.Whisper
model: openai/whisper-small  # a Hugging Face id or a folder: Whisper, or the wav2vec2 family
revision: null  # a commit, tag or branch on the hub; null is main, as first fetched
layer_step: 1  # 1 keeps every layer; 3 keeps layers 3, 6, 9 ...
statistics: [mean, std]  # over time; any of mean, std, max, min
precision: auto  # float32 or bfloat16; auto takes bfloat16 on CPUs that compute it natively
device: cpu  # a torch device, such as cuda
