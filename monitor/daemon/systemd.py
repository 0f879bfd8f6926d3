"""Tells systemd how the daemon is doing. Outside a unit of Type=notify, it does nothing."""

import os
import socket
from contextlib import suppress


def notify(message: str) -> None:
    if not (address := os.environ.get("NOTIFY_SOCKET")):
        return
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.setblocking(False)
        channel.sendto(message.encode(), "\0" + address[1:] if address[0] == "@" else address)


def feed_watchdog() -> None:
    us = str(os.getpid())
    if "WATCHDOG_USEC" in os.environ and os.environ.get("WATCHDOG_PID", us) == us:
        notify("WATCHDOG=1")
