"""The versions of the protocol that this build speaks: every one from the oldest to the newest."""

PROTOCOL = 1
OLDEST_PROTOCOL = 1
