"""The runtime interface, the transports that adapters share, and one package for each."""
