"""``python -m mcmcdiag``."""

from mcmcdiag.cli import main

main(prog_name="mcmcdiag")
