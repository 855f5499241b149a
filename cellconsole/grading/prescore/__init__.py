"""A model's suggestions for the clips. They are model-labelled, and change no verdict."""
