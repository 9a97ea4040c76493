import sys

from gpusweep._cli import main

sys.exit(main())
