"""Keep a host busy for a long time, and look for anything that it does not give back."""
