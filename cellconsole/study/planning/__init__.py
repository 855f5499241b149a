"""What a protocol costs and can show, before its first trial."""
