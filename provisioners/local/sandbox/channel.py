"""JSON messages over a packet socket, with file descriptors alongside. Both ends use it."""

import json
import socket
from collections.abc import Sequence
from typing import Any

MAX_MESSAGE = 200_000


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection

    def send(self, message: Any, descriptors: Sequence[int] = ()) -> None:
        socket.send_fds(self.connection, [json.dumps(message).encode()], descriptors)

    def receive(self) -> tuple[Any, list[int]]:
        """Raises EOFError once the other end is gone."""
        data, descriptors, _, _ = socket.recv_fds(self.connection, MAX_MESSAGE, 4)
        if not data:
            raise EOFError
        return json.loads(data), descriptors
