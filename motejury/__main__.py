import sys

from motejury.cli import main

sys.exit(main())
