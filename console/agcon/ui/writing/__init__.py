"""What the composer is made of: drafts, history, commands and completion."""
