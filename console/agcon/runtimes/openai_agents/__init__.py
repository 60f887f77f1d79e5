"""The user's own agents on the OpenAI Agents SDK.

The SDK's `RunState` is not what a conversation goes on from: it finds agents by name, and holds
nothing of a step in flight. A snapshot holds the input of the current step, and each reply and
result within it. A run takes the step again from its start, with those played back.
"""
