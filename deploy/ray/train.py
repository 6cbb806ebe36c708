"""The script for `ray submit`: `unletter train` with these arguments, on the cluster it runs on."""

import sys

from unletter.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:], "--address", "auto"]))
