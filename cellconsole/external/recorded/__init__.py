"""`analyze`: trials that were recorded elsewhere."""
