"""Events, and the pure folds over them. Nothing here does I/O."""
