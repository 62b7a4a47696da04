import os
import signal

from hypothesis import settings

# Workers share the cores, and threads only slow small matrices down.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")

# Tests signal their children, which would inherit the deafness of a background job.
for number in signal.Signals:
    if (
        number.name in ("SIGINT", "SIGHUP")
        and signal.getsignal(number) == signal.SIG_IGN
    ):
        signal.signal(number, lambda *_: None)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None
)
settings.load_profile("seeded")
