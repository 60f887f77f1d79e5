"""What an operator does to a conversation."""
