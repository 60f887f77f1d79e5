"""An agent's `tools`: resolved before each run, and run by the host for every runtime alike."""
