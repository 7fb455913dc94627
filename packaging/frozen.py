"""The bundle's entry point. Its worker processes start through it too."""

import multiprocessing

from twindeck.console.cli.main import main

multiprocessing.freeze_support()
main()
