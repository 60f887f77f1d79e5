"""Secrets: fetching them, and keeping them out of all else.

A setting names one with `SecretName`, and `Agent.secrets` lists all that an agent's tools declare.
Before each run the host fetches those into `Assignment.secrets`, from which `Assignment.granted`
gives a tool its own. `known.mask()` clears a tool's result before a model sees it, and
`scribe.start_scribe` clears a command's output on its way to a file.
"""
