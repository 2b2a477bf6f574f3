# Embeddings of Whisper's encoder: its layers' hidden states, pooled over time. Needs the extra [neural].
_target_: emolab.features.groups.encoders.Encoder
model: openai/whisper-small  # a Hugging Face id or a folder, of any of the encoder families
revision: null  # a commit, tag or branch on the hub; null is main, as first fetched
layer_step: 1  # 1 keeps every layer; 3 keeps layers 3, 6, 9 ...
first_layer: null  # the first that is kept, counted from 1; null is layer_step
last_layer: null  # no layer above it is loaded or run; null is the model's last
statistics: [mean, std]  # over time; any of mean, std, max, min
absolute_level: true  # false brings every clip to one level and to the band of 50 to 7,000 Hz
trim: false  # true leaves out the silence before and after the speech
precision: auto  # float32, bfloat16 or int8; auto takes the quickest that is known to cost no accuracy
device: null  # a torch device for this encoder alone; null follows the general setting device
