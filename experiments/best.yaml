# @package _global_
# The most accurate set-up, the same for any corpus. Needs the extra [neural] and a 3 GB download.
# Developed on RAVDESS; see docs/results.md.
defaults:
  - override /selector: none
  - override /classifier: ridge

features: std+vq+int+mel+rocket+whisper
group:
  whisper:
    model: openai/whisper-medium
    layer_step: 3  # neighbouring layers say much the same, and take memory
