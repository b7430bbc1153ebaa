"""Detectors of decision requests: asks to approve, to choose, or for a verdict on a person or case."""
