// Keeps the cards in step with the server. Only cards on the screen are drawn, which keeps hundreds of them smooth.

import { Card, colours } from "./card.js";

const SERVER_PATIENCE_MS = 4000;
const HISTORY_REFRESH_MS = 60_000;
const [main, count, filter, show, range, alarm, empty] = ["main", "#count", "#filter", "#show", "#range", "#alarm", "#empty"].map(
  (selector) => document.querySelector(selector),
);
const collator = new Intl.Collator(undefined, { numeric: true });
const cards = new Map();
const cardOf = new WeakMap();
const view = { now: 0, withDaemon: false, hours: 0 };
const keyOf = (daemon, stream) => JSON.stringify([daemon, stream]);
let source, watchdog;

const screen = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      const card = cardOf.get(target);
      card.onScreen = isIntersecting;
      if (isIntersecting) card.draw(view);
    }
  },
  { rootMargin: "300px" },
);

function addColours(message) {
  for (const [label, colour] of Object.entries(message.colours)) colours.set(label, colour);
}

function remove(key) {
  const card = cards.get(key);
  if (!card) return;
  screen.unobserve(card.element);
  card.element.remove();
  cards.delete(key);
}

function receive(message) {
  addColours(message);
  view.now = message.now;
  const arrived = new Map(message.cards.map((data) => [keyOf(data.daemon, data.stream), data]));
  if (message.whole) {
    range.hidden = !message.history;
    [...cards.keys()].filter((key) => !arrived.has(key)).forEach(remove);
  }
  for (const [daemon, stream] of message.removed) remove(keyOf(daemon, stream));
  const added = [];
  for (const [key, data] of arrived) {
    if (!cards.has(key)) added.push(cards.set(key, new Card()).get(key));
    const card = cards.get(key);
    Object.assign(card.data, data);
    if (data.ribbon) card.ribbonDrawnAt = 0;
  }
  view.withDaemon = new Set([...cards.values()].map((card) => card.data.daemon)).size > 1;
  if (added.length) arrange(added);
  warn(message.quiet.length ? `No daemon answers at ${message.quiet.join(", ")}. Still trying.` : "", false);
  refresh();
}

function arrange(added) {
  for (const card of added) {
    card.draw(view);
    cardOf.set(card.element, card);
    screen.observe(card.element);
  }
  const inOrder = (a, b) => collator.compare(a.data.stream, b.data.stream) || collator.compare(a.data.daemon, b.data.daemon);
  main.append(...[...cards.values()].sort(inOrder).map((card) => card.element));
}

function refresh() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  let shown = 0;
  let live = 0;
  for (const card of cards.values()) {
    const matches = card.matches(words, show.value);
    if (card.element.hidden === matches) card.element.hidden = !matches;
    if (matches && card.onScreen) card.draw(view);
    shown += matches;
    live += card.data.health === "live";
  }
  count.textContent = `${live} of ${cards.size} live${shown < cards.size ? `, ${shown} shown` : ""}`;
  empty.hidden = shown > 0;
  empty.textContent = cards.size ? "No stream matches." : "Waiting for streams…";
}

function warn(text, stale) {
  alarm.hidden = !text;
  if (alarm.textContent !== text) alarm.textContent = text;
  main.classList.toggle("stale", stale);
}

async function loadHistory() {
  view.hours = Number(range.value);
  const history = view.hours ? await fetch(`api/history?hours=${view.hours}`).then((reply) => reply.json()).catch(() => null) : null;
  if (history) addColours(history);
  const pasts = new Map(history?.streams.map((past) => [keyOf(past.daemon, past.stream), past]));
  for (const [key, card] of cards) Object.assign(card, { past: pasts.get(key), ribbonDrawnAt: 0 });
  refresh();
}

// The server speaks twice a second, so silence means that it is gone, even where no error is ever reported.
function expectMore() {
  clearTimeout(watchdog);
  watchdog = setTimeout(() => {
    warn("genred web is not answering, so this page is out of date. Still trying.", true);
    connect();
  }, SERVER_PATIENCE_MS);
}

function connect() {
  source?.close();
  source = new EventSource("api/cards");
  source.onmessage = (event) => {
    expectMore();
    receive(JSON.parse(event.data));
  };
  expectMore();
}

filter.oninput = show.onchange = refresh;
range.onchange = loadHistory;
setInterval(() => view.hours && loadHistory(), HISTORY_REFRESH_MS);
connect();
