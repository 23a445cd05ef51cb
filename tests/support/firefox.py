"""Debian's Firefox, headless, over WebDriver BiDi. Playwright drives only its own build of Firefox."""

import asyncio
import json
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import aiohttp

from .needs import program
from .processes import accepts, eventually, free_port, running

# With no names and no proxy, it reaches only the addresses that a test gives it.
_PREFERENCES = {"network.dns.disabled": True, "network.proxy.type": 0, "network.connectivity-service.enabled": False}
# A click that lands elsewhere is kept from the page.
_AIM = """selector => {
  Object.assign(window, { aiming: new AbortController(), wasHit: false });
  const check = (event) => {
    if (event.target.closest(selector)) return void (window.wasHit = true);
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  addEventListener("click", check, { capture: true, once: true, signal: aiming.signal });
  const element = document.querySelector(selector);
  element.scrollIntoView({ block: "center" });
  return element.getBoundingClientRect();
}"""


class Tab:
    def __init__(self, run, socket):
        self._run, self._socket, self._numbers, self._where = run, socket, count(), {}
        self.send("session.new", capabilities={})
        self._where = {"context": self.send("browsingContext.create", type="tab")["context"]}

    def send(self, method, **parameters):
        number = next(self._numbers)
        self._run(self._socket.send_json({"id": number, "method": method, "params": self._where | parameters}))
        while (reply := self._run(self._socket.receive_json(timeout=60))).get("id") != number:
            pass
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, url, width):
        self.send("browsingContext.setViewport", viewport={"width": width, "height": 800})
        self.send("browsingContext.navigate", url=url, wait="complete")

    def evaluate(self, expression):
        script = f"JSON.stringify(({expression}) ?? null)"
        reply = self.send("script.evaluate", expression=script, target=self._where, awaitPromise=False)
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(each => each.textContent)")

    def click(self, selector):
        """The page may move between the aiming and the press, so it tries until it hits."""
        eventually(lambda: self.texts(selector))
        eventually(lambda: self._try_click(selector), timeout=60)

    def _try_click(self, selector):
        box = self.evaluate(f"({_AIM})({json.dumps(selector)})")
        middle = {"x": int(box["x"] + box["width"] / 2), "y": int(box["y"] + box["height"] / 2)}
        press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._perform("pointer", [{"type": "pointerMove", **middle}, *press])
        return self.evaluate("aiming.abort(), wasHit")

    def type(self, text):
        self._perform("key", [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")])

    def _perform(self, device, actions):
        self.send("input.performActions", actions=[{"type": device, "id": device, "actions": actions}])


@contextmanager
def firefox(env):
    async def connect():
        session = aiohttp.ClientSession()
        return session, await session.ws_connect(f"ws://127.0.0.1:{port}/session", max_msg_size=0)

    port = free_port()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile, asyncio.Runner() as runner:
        lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in _PREFERENCES.items())
        Path(profile, "user.js").write_text("".join(lines))
        command = [program("firefox-esr"), "--headless", "--profile", profile, "--remote-debugging-port", port]
        with running(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
            eventually(lambda: accepts(port), timeout=90)
            session, socket = runner.run(connect())
            try:
                yield Tab(runner.run, socket)
            finally:
                runner.run(session.close())
