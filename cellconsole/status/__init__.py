"""The masked view: all that reaches the operator."""
