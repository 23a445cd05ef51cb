"""The MQTT bridge."""

import logging
import queue
import re
import socket
import ssl
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from ..common.tls import verifying_context
from ..errors import GenredError, UsageError
from ..protocol import Heartbeat, Track
from .board import Board, Key, Row
from .home_assistant import Measurements, Topics
from .names import checksum, slug
from .notices import Message

log = logging.getLogger(__name__)

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_KEEPALIVE_SECONDS = 20
# The bridge goes online this long after it connects, so that it can first mark an earlier run's streams offline.
_ONLINE_DELAY_SECONDS = 0.5
_REFUSED_LOGIN = (134, 135)  # MQTT 5's reason codes


def make_topics(prefix: str, discovery_prefix: str, identity: Sequence[str]) -> Topics:
    """`identity` tells this bridge from others on its machine."""
    for each in (prefix, discovery_prefix):
        if not re.fullmatch(r"[\w-]+(/[\w-]+)*", each):
            raise UsageError(f"a topic prefix has only letters, digits, _, - and inner slashes, not {each!r}")
    return Topics(prefix, discovery_prefix, f"{slug(socket.gethostname())}-{checksum(*sorted(identity))[:6]}")


class Bridge:
    """Publishes what has changed, retained, and everything again when the broker or Home Assistant comes back."""

    def __init__(self, broker: str, topics: Topics, *, password: str | None = None, ca_file: str | None = None) -> None:
        self._topics = topics
        self._board = Board()
        self._sent: dict[Key, dict[str, str]] = {}
        self._sent_tracks: dict[Key, Track] = {}
        self._measurements: defaultdict[Key, Measurements] = defaultdict(Measurements)
        self._leftovers: set[Key] = set()
        self._callbacks: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        self._online_at: float | None = None
        self._connected = self._ever_connected = self._warned = False
        self._client = Client(CallbackAPIVersion.VERSION2, f"genred-{topics.bridge}")
        self._client.will_set(topics.will, "offline", qos=1, retain=True)
        self._client.reconnect_delay_set(1, 10)
        # paho calls these in its own thread.
        enqueue = self._callbacks.put
        self._client.on_connect = lambda _client, _data, _flags, code, _properties: enqueue(("connect", code))
        self._client.on_disconnect = lambda *_: enqueue(("disconnect", None))
        self._client.on_message = lambda _client, _data, message: enqueue(("message", message))
        self._connect(broker, password, ca_file)

    def _connect(self, broker: str, password: str | None, ca_file: str | None) -> None:
        try:
            url = urlsplit(broker)
            host, port = url.hostname or "", url.port or _PORTS[url.scheme]
            if not host or url.scheme not in _PORTS:
                raise ValueError
        except (ValueError, KeyError):
            raise UsageError("write the broker as mqtt://HOST:PORT, or mqtts://HOST:PORT for TLS") from None
        if ca_file and url.scheme != "mqtts":
            raise UsageError("--ca-file needs an mqtts:// broker")
        if password and not url.username:
            raise UsageError("a password needs a user: mqtt://USER@HOST")
        if url.username:
            self._client.username_pw_set(unquote(url.username), password or unquote(url.password or ""))
        if url.scheme == "mqtts":
            self._client.tls_set_context(verifying_context(ca_file, only=True))
        try:
            self._client.connect(host, port, _KEEPALIVE_SECONDS)
        except ssl.SSLCertVerificationError as error:
            raise GenredError(
                f"the broker's certificate is refused ({error.verify_message}); a private CA needs --ca-file"
            ) from None
        except (OSError, UnicodeError) as error:
            log.warning(
                "cannot reach the broker at %s:%d (%s); still trying",
                host,
                port,
                getattr(error, "strerror", None) or error,
            )
            self._client.connect_async(host, port, _KEEPALIVE_SECONDS)
        self._client.loop_start()

    def update(self, messages: Sequence[Message]) -> None:
        """Call this often, also with no messages."""
        touched = self._board.update(messages)
        while not self._callbacks.empty():
            touched |= self._on_callback(*self._callbacks.get())
        if not self._connected:
            return
        for track in self._board.ended:
            self._publish_track(track)
        for key in touched:
            if row := self._board.rows.get(key):
                self._publish(key, row)
            else:
                self._remove((slug(key[0]), key[1]))
                self._sent.pop(key, None)
                self._measurements.pop(key, None)
                self._sent_tracks.pop(key, None)
        for message in messages:
            if isinstance(message, Heartbeat):
                self._remove_leftovers(message)
        if self._online_at and time.monotonic() > self._online_at:
            self._online_at = None
            self._client.publish(self._topics.will, "online", retain=True)

    def close(self) -> None:
        with suppress(RuntimeError, ValueError):  # not connected, so the broker has sent the last will
            self._client.publish(self._topics.will, "offline", qos=1, retain=True).wait_for_publish(1)
        self._client.disconnect()

    def _on_callback(self, what: str, detail: Any) -> set[Key]:
        """Returns the streams that have to be published again."""
        if what == "message":
            return self._on_message(detail)
        if what == "disconnect" or detail.is_failure:
            if what == "connect" and detail.value in _REFUSED_LOGIN and not self._ever_connected:
                raise GenredError("the broker refused the login; give mqtt://USER@HOST and GENRED_MQTT_PASSWORD")
            if self._connected:
                log.warning("lost the broker; still trying")
            elif not self._ever_connected and not self._warned:
                cause = "hung up; if it wants TLS, use mqtts://" if what == "disconnect" else f"refuses: {detail}"
                log.warning("the broker %s; still trying", cause)
                self._warned = True
            self._connected = False
            return set()
        log.info("connected to the broker")
        self._connected = self._ever_connected = True
        self._online_at = time.monotonic() + _ONLINE_DELAY_SECONDS
        self._client.subscribe(
            [(f"{self._topics.discovery_prefix}/status", 0), (self._topics.availability("+", "+"), 0)]
        )
        return self._forget_sent()

    def _forget_sent(self) -> set[Key]:
        self._sent.clear()
        self._sent_tracks.clear()
        return set(self._board.rows)

    def _on_message(self, message: MQTTMessage) -> set[Key]:
        if message.topic == f"{self._topics.discovery_prefix}/status":
            if message.payload != b"online" or message.retain:
                return set()
            return self._forget_sent()
        *_, daemon, stream = message.topic.split("/")
        # A stream that an earlier run retained is offline until its daemon's heartbeat confirms or removes it.
        if message.retain and not any(key[1] == stream and slug(key[0]) == daemon for key in self._board.rows):
            self._leftovers.add((daemon, stream))
            self._client.publish(message.topic, "offline", retain=True)
        return set()

    def _publish(self, key: Key, row: Row) -> None:
        states = self._topics.states(row, self._measurements[key].update(row, time.monotonic()))
        sent = self._sent.get(key)
        if sent is None:
            self._leftovers.discard((slug(row.daemon), row.stream))
        payloads = states if sent else self._topics.discovery(slug(row.daemon), row.stream) | states
        for topic, payload in payloads.items():
            if not sent or sent[topic] != payload:
                self._client.publish(topic, payload, retain=True)
        self._sent[key] = states
        if row.last_track and row.last_track is not self._sent_tracks.get(key):
            self._publish_track(row.last_track)

    def _publish_track(self, track: Track) -> None:
        self._sent_tracks[track.daemon, track.stream] = track
        for topic, payload in self._topics.track(track).items():
            self._client.publish(topic, payload, retain=True)

    def _remove_leftovers(self, heartbeat: Heartbeat) -> None:
        for daemon, stream in list(self._leftovers):
            if daemon == slug(heartbeat.daemon) and stream not in heartbeat.streams:
                self._remove((daemon, stream))

    def _remove(self, key: Key) -> None:
        self._leftovers.discard(key)
        for topic in self._topics.all_of(*key):
            self._client.publish(topic, "", retain=True)
