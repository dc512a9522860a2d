"""Large libraries are imported when they are first needed, which may be in two threads at once.

They share dependencies whose modules import each other (requests is one). Python breaks the deadlock that
follows by handing one thread a half-made module, so hold this lock round each such import.
"""

import threading

one_at_a_time = threading.RLock()
