"""Graders measure a question or its evidence. They give scores, never verdicts."""
