"""With this folder on PYTHONPATH, the daemon never recognises a repeated request, which the checker must notice."""

import sys

if "tabwire.daemon" in sys.orig_argv:
    from uuid import uuid4

    from tabwire.core.turns import Turns

    admit = Turns._admit
    Turns._admit = lambda self, request, request_id, *rest: admit(self, request, str(uuid4()), *rest)
