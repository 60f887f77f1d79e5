"""Google's Antigravity SDK, which starts an agent binary of its own.

The worker only carries the SDK's steps and hooks across. Model calls go through the relay.
"""
