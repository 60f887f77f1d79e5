"""What the console knows, kept up to date from the host. Nothing here draws."""
