# The interval features alone: the question that Yang & Lugger left open.
group:
  int:
    dissonance: [geometric_mean, tenney_height, euler_gradus, harmonic_mismatch]
    tolerance: [0.005, 0.01, 0.02, 0.04]
    q: [1, 2, 3, 5, 8]
