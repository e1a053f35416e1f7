"""Loopback ports for servers that cannot pick their own."""

import random
import socket

# These lie below the ports that the kernel gives to outgoing connections and to listeners on port 0.
# spec/porttest reserves the same ones, in the same way.
_PORTS = range(11000, 16000)


def reserve_port() -> int:
    """Returns a port that nothing listens on, and that no other test gets while this process lives."""
    for port in random.SystemRandom().sample(_PORTS, len(_PORTS)):
        # The UDP port is a lock on the TCP port of the same number.
        with socket.socket(type=socket.SOCK_DGRAM) as lock, socket.socket() as probe:
            try:
                lock.bind(("127.0.0.1", port))
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            lock.detach()
            return port
    raise RuntimeError("no port is free")
