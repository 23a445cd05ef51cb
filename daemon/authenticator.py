"""The ZAP handler (ZeroMQ RFC 27) that admits subscribers by their CURVE keys."""

import zmq
from zmq.utils import z85

from ..common.keys import ServerKeys


class Authenticator:
    """Makes `publisher` a CURVE server, if there are keys. pyzmq's own would import asyncio, which slows the start."""

    def __init__(self, publisher: "zmq.Socket[bytes]", keys: ServerKeys | None) -> None:
        self.allowed = keys.allowed if keys else frozenset()
        self.refused = 0
        self.socket = publisher.context.socket(zmq.REP)
        if keys:
            self.socket.bind("inproc://zeromq.zap.01")
            publisher.curve_server, publisher.curve_secretkey, publisher.zap_domain = True, keys.secret, b"genred"

    def answer_requests(self) -> None:
        while self.socket.poll(0):
            version, request, *_, key = self.socket.recv_multipart()
            admitted = len(key) == 32 and z85.encode(key) in self.allowed
            self.refused += not admitted
            self.socket.send_multipart([version, request, b"200" if admitted else b"400", b"", b"", b""])
