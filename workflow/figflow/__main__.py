import sys

from figflow.cli import main

sys.exit(main())
