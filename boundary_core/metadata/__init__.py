"""Readers for metadata as loaders and stores really hand it over.

Every reader is pure, raises only `Unreadable`, and reads a value the same after a trip through JSON,
because replay reads it from the record.
"""
