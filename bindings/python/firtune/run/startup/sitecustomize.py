"""Under firtune.run, Python imports this as it starts. It then goes on to the file that this one hides."""

import importlib.machinery
import importlib.util
import os
import sys

if importlib.util.find_spec("firtune"):  # a script may start another Python, which lacks it
    from firtune.run._process import start

    start()

_here = os.path.dirname(__file__)
_hidden = importlib.machinery.PathFinder.find_spec(__name__, [one for one in sys.path if one != _here])
if _hidden and _hidden.loader:
    sys.modules[__name__] = importlib.util.module_from_spec(_hidden)
    _hidden.loader.exec_module(sys.modules[__name__])
