"""What the writer and the reader of a shadow log agree on."""

SHADOW_LOG = "shadow.jsonl"  # In a session's `sealed/`.
FORMAT = 1
