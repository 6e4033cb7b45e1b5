"""Settings for a process that is cmcore's own: a command, or the one behind a click."""

import atexit
import gc
import os


def tune() -> None:
    """Not for a user's own program, as it changes the whole process."""
    # Imports and sheets make many objects and few cycles, so collect less often than usual.
    gc.set_threshold(500_000)
    # Nor search all of them for cycles once more, on the way out.
    atexit.register(gc.freeze)
    # Sweeps have threads of their own. NumPy's would only spin, and take time to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
