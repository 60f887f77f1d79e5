"""Kills a host, its worker and consoles while conversations run, and checks the promises.

| Module | Job |
|---|---|
| `aims` | Whom to kill, and when |
| `jobs`, `model`, `operator` | The work, who asks for it, and who decides on it |
| `ledger` | What was allowed and what was done, outside the store |
| `nursery`, `stand_in`, `launcher` | Starting the real programs, and pausing at commits |
| `killer`, `rounds` | Killing and restarting, in one home for each round |
| `audit`, `report` | The verdict, and what it rests on |
"""
