"""`python -m recurra` is the command `recurra`."""

import sys

from recurra.commands import main

sys.exit(main())
