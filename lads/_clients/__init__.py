"""One module for each system outside this process. Each third-party client is imported here and nowhere else."""

import threading

IMPORT_LOCK = threading.RLock()
"""Hold it while importing a large library, which two threads may first need at once.

Such libraries share dependencies whose modules import each other (requests is one), and Python breaks the deadlock
by handing one thread a half-made module.
"""
