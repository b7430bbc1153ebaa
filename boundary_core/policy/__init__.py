"""The policy's schema, loading and digest."""

from boundary_core.policy.schema import Policy

__all__ = ["Policy"]
