"""One study on several cells: what they share, who runs which block, and the verdict on it all."""
