"""From plain descriptions of what to show to the cells of a terminal."""
