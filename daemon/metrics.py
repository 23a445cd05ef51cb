"""Prometheus metrics and a health check over HTTP."""

import json
import socket
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, get_args

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector

from ..common.addresses import is_expected_host, is_loopback, split_address
from ..errors import GenredError
from ..protocol import Health, State
from .descriptors import most_scrapers
from .internal_errors import log_internal_error
from .roster import Roster

_NUMBERS = {
    "lag": (GaugeMetricFamily, "lag_seconds", "How long the latest hop waited to be classified"),
    "level_db": (GaugeMetricFamily, "level_dbfs", "The latest hop's RMS level"),
    "hops": (CounterMetricFamily, "hops", "Half seconds of audio classified"),
    "dropped": (CounterMetricFamily, "dropped_seconds", "Live audio thrown away under overload"),
    "missing": (CounterMetricFamily, "missing_seconds", "Time for which the source sent no audio"),
    "reconnects": (CounterMetricFamily, "reconnects", "Attempts to open the source again"),
    "errors": (CounterMetricFamily, "errors", "Undecodable packets and device overflows"),
}


class _Streams(Collector):
    def __init__(self, roster: Roster) -> None:
        self._roster = roster

    def collect(self) -> Iterator[Metric]:
        streams = {name: entry.summary() for name, entry in self._roster.entries.items()}
        healths = [health for health in get_args(Health) if health != "removed"]
        for key, values in (("health", healths), ("state", get_args(State))):
            family = GaugeMetricFamily(f"genred_stream_{key}", f"1 for the current {key}", labels=["stream", key])
            for name, stream in streams.items():
                for value in values:
                    family.add_metric([name, value], stream[key] == value)
            yield family
        genres = GaugeMetricFamily("genred_stream_genre", "The current genre's confidence", labels=["stream", "genre"])
        for name, stream in streams.items():
            if stream["genre"]:
                genres.add_metric([name, stream["genre"]], stream["confidence"])
        yield genres
        for key, (kind, metric, explanation) in _NUMBERS.items():
            numbers: Any = kind(f"genred_stream_{metric}", explanation, labels=["stream"])
            for name, stream in streams.items():
                if stream[key] is not None:
                    numbers.add_metric([name], stream[key])
            yield numbers


class _Handler(BaseHTTPRequestHandler):
    server: "MetricsServer"
    timeout = 10

    def do_GET(self) -> None:
        path, roster = self.path.partition("?")[0], self.server.roster
        if self.server.private and not is_expected_host(self.headers.get("Host", "localhost")):
            self.send_error(HTTPStatus.MISDIRECTED_REQUEST)
        elif path == "/metrics":
            encode, content_type = choose_encoder(self.headers.get("Accept", ""))
            self._answer(True, content_type, encode(self.server.registry))
        elif path == "/health":
            working = self.server.is_working()
            body = {"working": working, "streams": Counter(roster.healths())}
            self._answer(working, "application/json", json.dumps(body).encode())
        elif entry := roster.entries.get(path.removeprefix("/health/")):
            summary = entry.summary()
            body = {key: summary[key] for key in ("health", "detail")}
            self._answer(
                summary["health"] == "live" and self.server.is_working(), "application/json", json.dumps(body).encode()
            )
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def log_message(self, format: str, *args: Any) -> None:
        """A line for every scrape would drown the journal."""

    def _answer(self, good: bool, content_type: str, body: bytes) -> None:
        self.send_response(HTTPStatus.OK if good else HTTPStatus.SERVICE_UNAVAILABLE)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class MetricsServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, address: str, roster: Roster, is_working: Callable[[], bool]) -> None:
        host, port = split_address(address)
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            raise GenredError(f"cannot serve metrics on {address}: {error.strerror}; choose another address") from None
        self.roster, self.is_working, self.private = roster, is_working, is_loopback(host)
        self._free_slots = threading.Semaphore(most_scrapers())
        self.registry = CollectorRegistry()
        self.registry.register(_Streams(roster))
        ProcessCollector(registry=self.registry)

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, name="metrics", daemon=True).start()

    def get_request(self) -> tuple[socket.socket, Any]:
        """Connections beyond `most_scrapers` wait in the listen backlog, where they take no descriptor."""
        self._free_slots.acquire()
        try:
            return super().get_request()
        except OSError:
            self._free_slots.release()
            raise

    def close_request(self, request: Any) -> None:
        super().close_request(request)
        self._free_slots.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        error = sys.exception()
        if error and not isinstance(error, OSError):  # a scraper that hangs up is not worth a line
            log_internal_error(error)
