# Embeddings of w2v-BERT 2.0, as in experiment=best. whisper.yaml explains the settings.
defaults: [whisper]
model: facebook/w2v-bert-2.0
first_layer: 4
last_layer: 6  # of 24; the others are never loaded
statistics: [mean]
absolute_level: false
trim: true
