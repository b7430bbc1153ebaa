"""Recorded decisions, judged again: under their own policy, or under a candidate."""

from boundary_core.evaluation.replay.results import Replay, Replayed, Result, Tally

__all__ = ["Replay", "Replayed", "Result", "Tally"]
