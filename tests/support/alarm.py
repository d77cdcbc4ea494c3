"""A signal at a chosen line of the main thread, which a timer hits only by luck."""

import asyncio
import signal
import sys


def signal_when(is_the_moment, number=signal.SIGALRM):
    """At the first call to a function of a running event loop for whose name `is_the_moment` holds."""

    def watch(frame, event, _):
        in_asyncio = frame.f_globals.get("__package__") == "asyncio" and asyncio._get_running_loop()
        if event == "call" and in_asyncio and is_the_moment(frame.f_code.co_name):
            sys.setprofile(None)
            signal.raise_signal(number)

    sys.setprofile(watch)
