# Berlin EmoDB without disgust, as in Yang & Lugger: 489 utterances.
defaults: [emodb]
labels: [anger, boredom, fear, happiness, neutral, sadness]
