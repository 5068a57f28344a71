import sys

from ascendcore.cli import main

sys.exit(main())
