"""The MQTT discovery, and the automation in docs/recipes.md, in a real Home Assistant. It takes about two minutes."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from harness import GENRED, markdown

from genred.models import load_model

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from support.mosquitto import Broker  # noqa: E402
from support.processes import running  # noqa: E402
from support.publishing import Feed  # noqa: E402

PATIENCE_SECONDS = 60
# Time for the automation to do what it should not.
SETTLE_SECONDS = 2
CONFIGURATION = """
automation: !include automations.yaml
mqtt:
  - light:
      name: lounge
      schema: json
      command_topic: lamp/set
      state_topic: lamp/state
      supported_color_modes: [hs, color_temp]
      color_temp_kelvin: true
"""
SENSORS = ("genre", "state", "confidence", "tempo", "energy", "valence", "level", "title", "last_track")
JAZZ = {"genre": "jazz", "tempo": 96.2, "energy": 0.25, "valence": 0.6, "tags": {"piano": 0.4}, "title": "{{ 1 + 1 }}"}


class Home:
    """Home Assistant's states, while the stream `lounge` plays as a daemon would publish it."""

    def __init__(self, process, feed):
        self._process, self._feed = process, feed
        self.version, self.states, self.rows = "", {}, []

    def look(self):
        print(file=self._process.stdin, flush=True)
        if not (line := self._process.stdout.readline()):
            sys.exit("Home Assistant stopped; its Python needs the packages homeassistant and paho-mqtt")
        self.version, self.states = json.loads(line).values()

    def sensors(self, *names):
        return [self.states.get(f"sensor.lounge_{name}", {}).get("state") for name in names]

    def light(self, *names):
        return [self.states.get("light.lounge", {}).get(name) for name in names]

    def check(self, what, playing, shown, expected):
        """Plays these fields of a prediction, if any, until `shown()` is as expected, and notes how long that took."""
        started = time.monotonic()
        while time.monotonic() < started + PATIENCE_SECONDS:
            if playing:
                self._feed.hear("lounge", **playing)
            time.sleep(0.1)
            self.look()
            if shown() == expected:
                self.rows.append([what, f"{time.monotonic() - started:.1f}"])
                return
        sys.exit(f"{what}: expected {expected}, and Home Assistant has {shown()}")


@contextmanager
def home_assistant(python, folder, broker, feed):
    with (
        (folder / "log").open("a") as log,
        running(
            [python, "-I", Path(__file__).with_name("home_assistant_core.py"), folder, broker.port],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process,
    ):
        home = Home(process, feed)
        home.look()
        yield home


def brightness(energy):
    return round(255 * round(20 + 80 * energy) / 100)


def rehearse(home, feed, client, automation):
    def colour():
        return home.light("hs_color", "brightness")

    feed.track("lounge", tempo=88.0)
    expected = ["jazz", "music", "75", "96", "0.25", "0.6", "-20", JAZZ["title"], "blues"]
    home.check("nine sensors are discovered", JAZZ, lambda: home.sensors(*SENSORS), expected)
    home.check(
        "tags and the last track's tempo are attributes",
        JAZZ,
        lambda: [home.states["sensor.lounge_energy"].get("tags"), home.states["sensor.lounge_last_track"].get("tempo")],
        [JAZZ["tags"], 88],
    )
    time.sleep(SETTLE_SECONDS)
    home.check("a light that is off stays off", JAZZ, lambda: home.light("state"), ["off"])
    client.publish("lamp/state", json.dumps({"state": "ON"}))
    home.check("switched on, it takes up the music", JAZZ, colour, [[30, 85], brightness(0.25)])
    for genre in load_model("light").labels:
        if not (hue := re.search(rf"\b{genre}: (\d+)", automation)):
            sys.exit(f"the automation has no hue for {genre}")
        home.check(genre, JAZZ | {"genre": genre}, colour, [[int(hue[1]), 85], brightness(0.25)])
    genres = len(load_model("light").labels)
    home.rows[-genres:] = [[f"each of {genres} genres sets its hue", max(row[1] for row in home.rows[-genres:])]]
    unsure = JAZZ | {"genre": None, "tempo": None}
    home.check("unsure music is amber", unsure, colour, [[35, 40], brightness(0.25)])
    home.check("no pulse is an unknown tempo", unsure, lambda: home.sensors("tempo"), ["unknown"])
    home.check("a leap in energy sets the brightness", unsure | {"energy": 0.9}, colour, [[35, 40], brightness(0.9)])
    home.check("so does a move inside the step", unsure | {"energy": 0.93}, colour, [[35, 40], brightness(0.93)])
    talk = {"genre": None, "state": "speech"}
    home.check("a genre brings its energy at once", JAZZ, colour, [[30, 85], brightness(0.25)])
    home.check(
        "talk makes the three unknown", talk, lambda: home.sensors("tempo", "energy", "valence"), ["unknown"] * 3
    )
    time.sleep(SETTLE_SECONDS)
    home.check("at first it leaves the light alone", talk, colour, [[30, 85], brightness(0.25)])
    home.check("more talk brings warm white", talk, lambda: home.light("color_temp_kelvin", "brightness"), [2700, 128])
    feed.status("lounge", "stalled")
    home.check("a stalled stream is unavailable", None, lambda: home.sensors(*SENSORS), ["unavailable"] * 8 + ["blues"])
    home.check("it comes back", JAZZ, colour, [[30, 85], brightness(0.25)])
    feed.status("lounge", "removed")
    home.check("a removed stream's sensors go", None, lambda: home.sensors(*SENSORS), [None] * 9)


@contextmanager
def lamp(broker):
    """A client of the broker that, like a real lamp, reports each command as its new state."""

    def obey(client, _data, message):
        command = json.loads(message.payload)
        mode = {"color_mode": "hs" if "color" in command else "color_temp"}
        client.publish("lamp/state", json.dumps(command | mode))

    with broker.client() as client:
        client.message_callback_add("lamp/set", obey)
        client.publish("lamp/state", json.dumps({"state": "OFF"}), retain=True)
        yield client


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path, help="a Python that has homeassistant and paho-mqtt, or its hass")
    python = parser.parse_args().python
    python = python.with_name("python") if python.name == "hass" else python
    if not python.is_file():
        parser.error(f"there is no {python}")
    (automation,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/recipes.md").read_text(), re.DOTALL)
    with tempfile.TemporaryDirectory() as name, Broker(folder := Path(name)) as broker, Feed() as feed:
        (folder / "configuration.yaml").write_text(CONFIGURATION)
        (folder / "automations.yaml").write_text(automation)
        broker.start()
        try:
            with (
                lamp(broker) as client,
                home_assistant(python, folder, broker, feed) as home,
                running([*GENRED, "mqtt", feed.endpoint, "--broker", broker.url]),
            ):
                feed.await_subscriber()
                rehearse(home, feed, client, automation)
        finally:
            print(log := (folder / "log").read_text(), end="", file=sys.stderr)
    print(markdown([f"Home Assistant {home.version}", "seconds"], home.rows))
    if log:
        sys.exit("Home Assistant logged the warnings above")


if __name__ == "__main__":
    main()
