"""What keys do: ask the operator whatever is missing, then tell the host."""
