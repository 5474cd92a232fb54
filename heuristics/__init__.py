"""Training: labels, learners, scores and the store of measurements."""
