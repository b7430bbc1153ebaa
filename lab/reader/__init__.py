"""Trains the model that the graders of sufficiency and conflict share."""
