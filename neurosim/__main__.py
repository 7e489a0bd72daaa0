"""``python -m neurosim`` is the command line."""

from neurosim.cli import main

if __name__ == "__main__":
    main(prog_name="neurosim")
