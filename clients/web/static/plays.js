// A station's plays: those of the period, or those of any time whose title is searched for.

import { address, adjust } from "./address.js";
import { Question } from "./api.js";
import { find, make, setText } from "./dom.js";
import { clock, date, minutesAndSeconds, percent, sentence } from "./format.js";
import { refusalOf, review } from "./review.js";
import { painted } from "./ribbon.js";

const REFRESH_MS = 10_000;
const PAGE = 50;
const TYPING_MS = 200;
const [search, more, remark, table] = ["#search", "#more", "#plays .remark", "#plays table"].map(find);
const found = new Question(REFRESH_MS, draw);
let station, topic, most, drawn, typing;

function row(play, list, withDate) {
  const cell = (className, ...content) => make("td", { className }, ...content);
  const certainty = play.corrected_from !== null ? "corrected" : play.confidence === null ? "" : percent(play.confidence);
  const action = play.excerpt ? "▶ Hear" : refusalOf(list) ? "" : "Correct";
  const button = make("button", { onclick: () => review(station.name, play, list) }, action);
  button.ariaLabel = `${play.excerpt ? "Hear" : "Correct"} ${play.title || "the play"} at ${clock(play.start)}`;
  button.dataset.start = play.start;
  return make(
    "tr",
    {},
    cell("time", withDate ? `${date(play.start)} ` : "", clock(play.start)),
    cell(play.title ? "title" : "title none", make("div", { dir: "auto" }, play.title || "no title")),
    cell("genre", painted(play.genre || "unsure"), make("bdi", {}, play.genre || "unsure"), " ", make("small", {}, certainty)),
    cell("length", minutesAndSeconds(play.end - play.start)),
    cell("bpm", play.tempo === null ? "" : `${play.tempo.toFixed(0)} bpm`),
    cell("mood", play.energy?.toFixed(2) ?? ""),
    cell("action", action && button),
  );
}

function remarkOn({ data, error, status }, sought) {
  if (error) return status === 404 ? "None." : `The plays failed to load: ${error}. Still trying.`;
  if (!data) return "Loading…";
  if (!data.has_plays) return sentence("this history is of an older format, which has no plays; genred record migrates it");
  if (!sought) return data.plays.length ? "" : "None in this period. A track is listed once it has ended.";
  return data.plays.length ? "Matches from the whole history, the newest first." : "No past title matches.";
}

function draw() {
  const { data } = found.answer;
  const sought = address().get("search")?.trim();
  setText(remark, remarkOn(found.answer, sought));
  table.hidden = !data?.plays.length;
  more.hidden = !data?.more;
  const withDate = Boolean(sought) || !station?.isOneDay;
  const content = JSON.stringify([data, withDate]);
  if (content === drawn) return;
  drawn = content;
  const focused = document.activeElement.dataset.start;
  table.tBodies[0].replaceChildren(...(data?.plays ?? []).map((play) => row(play, data, withDate)));
  [...table.querySelectorAll("button")].find((button) => button.dataset.start === focused)?.focus({ preventScroll: true });
}

// `shown` has the station's `name`, its period's `topic` and `bounds()`, and `isOneDay`. Null stops the asking.
export function showPlays(shown) {
  station = shown;
  if (!shown) return found.set((topic = null));
  const sought = address().get("search") ?? "";
  if (!typing) search.value = sought;
  const wanted = JSON.stringify([shown.name, sought.trim() ? { sought } : shown.topic]);
  if (wanted !== topic) [topic, most] = [wanted, PAGE];
  found.set(topic, () => `plays?${new URLSearchParams({ ...shown.name, ...(sought.trim() ? { search: sought } : shown.bounds()), most })}`);
}

search.oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => {
    typing = null;
    if (station) adjust({ search: search.value });
  }, TYPING_MS);
};
more.onclick = () => {
  most += 4 * PAGE;
  found.refresh();
};
addEventListener("corrected", () => found.refresh());
