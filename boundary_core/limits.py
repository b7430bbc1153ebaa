"""Sizes well above real use. Past them a request stops, or a policy fails to load."""

QUESTION_CHARACTERS = 100_000
COMBINING_MARKS = 100  # in a row
NAME_CHARACTERS = 4_096  # an id, a purpose, a session id
DOCUMENTS = 10_000
DOCUMENT_CHARACTERS = 1_000_000
REQUEST_CHARACTERS = 50_000_000  # all documents together
METADATA_DEPTH = 32
METADATA_VALUES = 2_000_000  # all documents together; a shared value counts each time it appears
CHARACTERS_IN_A_VALUE = 64  # longer text counts as several values
OUTPUT_CHARACTERS = 10_000_000

POLICY_BYTES = 8_000_000
POLICY_DEPTH = 64
POLICY_VALUES = 500_000  # after YAML aliases are expanded
