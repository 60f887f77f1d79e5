"""Making a sound log out of a damaged one."""
