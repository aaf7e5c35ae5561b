"""Handles the signals that request a shutdown."""

import asyncio
import signal


def stop_on_signals() -> asyncio.Event:
    """Return an event that the first signal sets. A second signal has its default effect."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    signal_numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signal_numbers.append(signal.SIGHUP)

    def handle_signal() -> None:
        stop.set()
        for signal_number in signal_numbers:
            loop.remove_signal_handler(signal_number)

    for signal_number in signal_numbers:
        loop.add_signal_handler(signal_number, handle_signal)
    return stop
