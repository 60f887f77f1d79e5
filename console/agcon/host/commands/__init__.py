"""Taking each of a client's commands to the part that carries it out."""
