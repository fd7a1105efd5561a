"""`python -m evokern`, the same as the `evokern` command."""

import sys

from evokern._cli import main

if __name__ == "__main__":
    sys.exit(main())
