"""The bundle's entry point. It also stands in for ``python -P -m MODULE``, by which twindeck starts its children."""

import multiprocessing
import runpy
import sys

multiprocessing.freeze_support()
module = "twindeck.console.cli"
if sys.argv[1:3] == ["-P", "-m"]:
    module = sys.argv[3]
    del sys.argv[1:4]
runpy.run_module(module, run_name="__main__")
