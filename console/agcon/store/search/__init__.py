"""Finding text in the log. The index is a cache in a file of its own, built behind the writer."""
