"""With this folder on PYTHONPATH, the daemon never recognises a repeated request, which the checker must notice."""

import sys

if "tabwire.daemon" in sys.orig_argv:
    from uuid import uuid4

    from tabwire.core.send import queue

    submit = queue.submit
    queue.submit = lambda request, _, *rest: submit(
        request.model_copy(update={"send_request_id": None}), str(uuid4()), *rest
    )
