"""What the model-backed graders of evidence have in common: finding a passage's answer, and judging it."""
