"""`python -m agcon`."""

from agcon.cli.main import main

main()
