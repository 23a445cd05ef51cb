// One station's view: its card, and a period's timeline, shares, outages and plays.

import { address, adjust, chosen } from "./address.js";
import { Question } from "./api.js";
import { Card, stateOf } from "./card.js";
import { find, make, setText } from "./dom.js";
import { clock, exactClock, isoDay, length, midnight, moment, sentence, shortDate } from "./format.js";
import { keyOf, live } from "./live.js";
import { showPlays } from "./plays.js";
import { recent } from "./ribbon.js";
import { drawTimeline, secondsIn } from "./timeline.js";

const REFRESH_MS = 10_000;
const FIRST_OUTAGES = 5;
// The page's copy of the history may be this old, so an outage that ended more recently may still be going on.
const STALE_SECONDS = 20;
const [period, day, extent, chart, outages] = ["#period", "#day", "#extent", "#chart", "#outages"].map(find);
const card = new Card();
const past = new Question(REFRESH_MS, drawPast);
let name = null;
let mostOutages = FIRST_OUTAGES;
let today;

find("#now").append(card.element);

function chosenDay() {
  const wanted = address().get("day") ?? "";
  return /^\d{4}-\d\d-\d\d$/.test(wanted) && midnight(wanted) > 0 && isoDay(midnight(wanted)) === wanted ? wanted : today;
}

function bounds() {
  const hours = Number(period.value);
  return hours ? { from: live.now - 3600 * hours, to: live.now } : { from: midnight(chosenDay()), to: midnight(chosenDay(), 1) };
}

function describeExtent({ start, end, first, last }) {
  if (start >= end) return `Nothing was recorded in this period. The history runs from ${moment(first)} to ${moment(last)}.`;
  const until = isoDay(start) !== isoDay(end - 1) ? moment(end) : end === midnight(isoDay(end)) ? "24:00" : clock(end);
  return `${moment(start)} to ${until}${start === first ? ", from when it was first recorded" : ""}. Shares are of all that time.`;
}

function outageRow({ start, end, cause }, last) {
  const isDown = ["connecting", "stalled", "failed"].includes(live.streams.get(keyOf(name))?.health);
  const goesOn = isDown && end === last && live.now - end < STALE_SECONDS;
  const onThatDay = !period.value && isoDay(start) === chosenDay();
  const cells = [`${onThatDay ? "" : `${shortDate(start)} `}${exactClock(start)}`, `${length(end - start)}${goesOn ? " so far" : ""}`];
  return make("tr", {}, ...cells.map((text) => make("td", {}, text)), make("td", { dir: "auto" }, cause));
}

function drawPast() {
  if (!name || !live.hasHistory) return;
  const { data, error, status } = past.answer;
  const hasTime = Boolean(data) && data.start < data.end;
  const failure = error && (status === 404 ? sentence(error) : `The history failed to load: ${error}. Still trying.`);
  setText(extent, data ? describeExtent(data) : (failure ?? "Loading…"));
  extent.classList.toggle("failure", Boolean(error) && status !== 404);
  chart.hidden = outages.hidden = !hasTime;
  if (!hasTime) return;
  drawTimeline({ ...data, parts: data.ribbon }, data.seconds);
  const table = outages.querySelector("table");
  const listed = data.outages.slice(0, mostOutages);
  const omitted = data.outage_count > listed.length ? `The latest ${listed.length} of ${data.outage_count}.` : "";
  find("#all-outages").hidden = listed.length === data.outages.length;
  const none = data.seconds.some(([label]) => label === "outage") ? "None lasted a second or more." : "None was observed in this period.";
  setText(outages.querySelector(".remark"), data.outage_count ? omitted : none);
  table.hidden = !data.outage_count;
  table.tBodies[0].replaceChildren(...listed.map((outage) => outageRow(outage, data.last)));
}

function drawWithoutHistory(heard) {
  const ribbon = recent(heard?.ribbon, null, live.now);
  setText(extent, "The last minutes. For plays, outages and earlier days, run genred record, and give genred web its --history.");
  chart.hidden = false;
  outages.hidden = true;
  drawTimeline(ribbon, secondsIn(ribbon));
}

export function readAddress() {
  name = { daemon: address().get("daemon") ?? "", stream: address().get("stream") };
  today = isoDay(live.now);
  period.value = address().has("day") ? "" : chosen(period, address().has("period") ? "period" : "range");
  // Writing the same day again would disturb the typing of one.
  if (day.value !== chosenDay()) day.value = chosenDay();
  day.max = today;
  find("#later").disabled = chosenDay() >= today;
  for (const control of ["#earlier", "#day", "#later"]) find(control).hidden = Boolean(period.value);
  find("#periods").hidden = find("#plays").hidden = !live.hasHistory;
  if (!live.hasHistory) return;
  const topic = period.value || chosenDay();
  past.set(JSON.stringify([name, topic]), () => `station?${new URLSearchParams({ ...name, ...bounds() })}`);
  showPlays({ name, topic, bounds, isOneDay: !period.value });
}

export function leave() {
  name = null;
  mostOutages = FIRST_OUTAGES;
  past.set(null);
  showPlays(null);
}

export function redraw() {
  if (isoDay(live.now) !== today) readAddress();
  const heard = live.streams.get(keyOf(name));
  card.draw(stateOf(name, heard, past.answer.data?.last), true);
  if (!live.hasHistory) drawWithoutHistory(heard);
}

const showDay = (wanted) => adjust({ day: wanted === today ? "" : wanted, period: "day" });
period.onchange = () => adjust({ period: period.value || "day", day: "" });
day.onchange = () => day.value && day.validity.valid && showDay(day.value);
find("#earlier").onclick = () => showDay(isoDay(midnight(chosenDay(), -1)));
find("#later").onclick = () => showDay(isoDay(midnight(chosenDay(), 1)));
find("#all-outages").onclick = () => {
  mostOutages = Infinity;
  drawPast();
};
addEventListener("resize", drawPast);
addEventListener("corrected", () => past.refresh());
