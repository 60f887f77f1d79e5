"""Conversations that began in another program."""
