"""The retained MQTT topics of a stream, with Home Assistant's discovery."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, get_args

from ..common.text import printable
from ..protocol import State, Track, to_json
from .board import Row
from .names import checksum, slug
from .throttle import Throttle, Value

UNKNOWN = "None"
_LONGEST_STATE = 255
_FRACTION = {"state_class": "measurement", "suggested_display_precision": 2}
_SENSORS: dict[str, dict[str, Any]] = {
    "genre": {"icon": "mdi:music"},
    "state": {"icon": "mdi:waveform", "device_class": "enum", "options": get_args(State)},
    "confidence": {"icon": "mdi:gauge", "unit_of_measurement": "%", "state_class": "measurement"},
    "tempo": {"icon": "mdi:metronome", "unit_of_measurement": "bpm", "state_class": "measurement"},
    "energy": {"icon": "mdi:fire"} | _FRACTION,
    "valence": {"icon": "mdi:emoticon-outline"} | _FRACTION,
    "level": {"icon": "mdi:volume-high", "unit_of_measurement": "dBFS", "state_class": "measurement"},
    "title": {"icon": "mdi:format-title"},
    "last_track": {"icon": "mdi:playlist-music"},
}
# The topic of each sensor's attributes. The genre has none: a change of attributes would fire its automations.
_ATTRIBUTES = {"tempo": "tags", "energy": "tags", "valence": "tags", "last_track": "track"}
# Each value's deadband for the rate limit, in the units of its payload.
_STEPS = {"confidence": 10, "tempo": 3, "energy": 0.05, "valence": 0.05, "level": 3, "tags": 0.1}


class Measurements:
    """One stream's numbers and tags, rounded and rate-limited. A new genre or state brings them all up to date."""

    def __init__(self) -> None:
        self._throttles = {name: Throttle(step) for name, step in _STEPS.items()}
        self._label = ""

    def update(self, row: Row, now: float) -> dict[str, Value]:
        values: dict[str, Value] = {
            "confidence": None if row.confidence is None else round(100 * row.confidence),
            "tempo": None if row.tempo is None else round(row.tempo),
            "energy": None if row.energy is None else round(row.energy, 2),
            "valence": None if row.valence is None else round(row.valence, 2),
            "level": None if row.level_db is None else round(row.level_db),
            "tags": {printable(tag): round(value, 3) for tag, value in row.tags.items()} or None,
        }
        urgent, self._label = row.label != self._label, row.label
        return {name: self._throttles[name].offer(value, now, urgent=urgent) for name, value in values.items()}


@dataclass(frozen=True)
class Topics:
    """`bridge` tells this bridge from others on the broker. Streams are known here by (daemon's slug, stream)."""

    prefix: str
    discovery_prefix: str
    bridge: str

    @property
    def will(self) -> str:
        return f"{self.prefix}/bridge/{self.bridge}"

    def availability(self, daemon: str, stream: str) -> str:
        return f"{self.will}/{daemon}/{stream}"

    def discovery(self, daemon: str, stream: str) -> dict[str, str]:
        device = f"genred_{daemon}_{stream}_{checksum(daemon, stream)[:4]}"
        shared = {
            "availability": [{"topic": self.will}, {"topic": self.availability(daemon, stream)}],
            "availability_mode": "all",
            "device": {
                "identifiers": [device],
                "name": stream,
                "manufacturer": "genred",
                "model": f"stream on {daemon}",
            },
            "origin": {"name": "genred"},
        }
        # The last track still holds when the stream is not live, and a stream's end brings one.
        of_last_track = {"availability": [{"topic": self.will}]}
        attributes = {
            sensor: {"json_attributes_topic": self._state(daemon, stream, topic)}
            for sensor, topic in _ATTRIBUTES.items()
        }
        return {
            f"{self.discovery_prefix}/sensor/{device}/{sensor}/config": json.dumps(
                {
                    "name": sensor.replace("_", " ").capitalize(),
                    "unique_id": f"{device}_{sensor}",
                    "state_topic": self._state(daemon, stream, sensor),
                }
                | settings
                | shared
                | attributes.get(sensor, {})
                | (of_last_track if sensor == "last_track" else {})
            )
            for sensor, settings in _SENSORS.items()
        }

    def track(self, track: Track) -> dict[str, str]:
        daemon, name = slug(track.daemon), printable(track.title or track.genre or "unsure")
        return {
            self._state(daemon, track.stream, "track"): to_json(track),
            self._state(daemon, track.stream, "last_track"): name[:_LONGEST_STATE],
        }

    def states(self, row: Row, measurements: Mapping[str, Value]) -> dict[str, str]:
        daemon = slug(row.daemon)
        values = {"genre": row.genre, "state": row.state, **measurements, "title": row.title}
        # Under one key, since a tag's name could be that of one of Home Assistant's own attributes.
        tags = json.dumps({"tags": values.pop("tags") or {}})
        payloads = {
            self._state(daemon, row.stream, sensor): UNKNOWN
            if value in (None, "")
            else printable(value)[:_LONGEST_STATE]
            for sensor, value in values.items()
        }
        payloads[self._state(daemon, row.stream, "tags")] = tags
        return payloads | {self.availability(daemon, row.stream): "online" if row.health == "live" else "offline"}

    def all_of(self, daemon: str, stream: str) -> list[str]:
        states = [self._state(daemon, stream, sensor) for sensor in (*_SENSORS, "tags", "track")]
        return [*self.discovery(daemon, stream), *states, self.availability(daemon, stream)]

    def _state(self, daemon: str, stream: str, sensor: str) -> str:
        return f"{self.prefix}/{daemon}/{stream}/{sensor}"
