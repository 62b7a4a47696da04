"""``python -m skpure`` is the ``skpure`` command."""

from skpure.cli import main

if __name__ == "__main__":
    main(prog_name="skpure")
