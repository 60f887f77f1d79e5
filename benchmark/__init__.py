"""agcon's speed, beside the least that a Textual app can do: `python -m benchmark`."""
