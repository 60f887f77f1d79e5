"""Shell completion. Each shell's script only relays words, so the parser is the one source."""
