// The dialog in which a play is heard and given its right genre.

import { ask } from "./api.js";
import { find, make, setText } from "./dom.js";
import { moment, percent, sentence } from "./format.js";
import { painted } from "./ribbon.js";

const [dialog, audio, form, correction, outcome, noExcerpt] = ["#review", "audio", "form", "#correction", "#outcome", "#no-excerpt"].map(find);
let shown;

// Another site could lay its own buttons over a frame, and so steer clicks.
export const refusalOf = (list) => list.refusal ?? (window.top === window ? null : "genres cannot be corrected inside a frame");

function verdictOn({ genre, confidence, corrected_from: modelsGenre }) {
  if (modelsGenre !== null) return `Corrected to ${genre}; the model ${modelsGenre ? `said ${modelsGenre}` : "was unsure"}`;
  return genre ? `The model says ${genre}${confidence === null ? "" : ` (${percent(confidence)})`}` : "The model is unsure";
}

function tell(text, isFailure = false) {
  setText(outcome, text);
  outcome.className = isFailure ? "failure" : "";
}

function describe(play) {
  setText(find("#verdict"), `${moment(play.start)}. ${verdictOn(play)}.`);
}

function choose(genre) {
  correction.value = genre;
  markChoice();
}

function markChoice() {
  for (const choice of find("#choices").children) choice.ariaPressed = choice.textContent === correction.value;
}

export function review(name, play, list) {
  // Its middle names it, since its ends may move while it is shown.
  shown = { play, which: { ...name, at: (play.start + play.end) / 2 } };
  setText(find("#review-title"), play.title || "No title");
  describe(play);
  const choice = (genre) => make("button", { type: "button", onclick: () => choose(genre) }, painted(genre), genre);
  find("#choices").replaceChildren(...list.genres.map(choice));
  choose("");
  const refusal = refusalOf(list);
  form.hidden = Boolean(refusal);
  tell(refusal ? sentence(refusal) : "");
  audio.hidden = !play.excerpt;
  setText(noExcerpt, play.excerpt ? "" : list.keeps ? "This play has no excerpt." : "To hear plays, give --keep to the daemon and to genred web.");
  dialog.showModal();
  if (play.excerpt) {
    audio.src = `api/excerpt?${new URLSearchParams(shown.which)}`;
    audio.play().catch(() => {}); // a browser that will not start by itself still has the controls
  }
}

form.onsubmit = async (event) => {
  event.preventDefault();
  const saved = shown;
  tell("Saving…");
  form.inert = true; // or two corrections could cross on the way
  const body = JSON.stringify({ ...saved.which, genre: correction.value });
  const { data, error, status } = await ask("correction", { method: "POST", headers: { "Content-Type": "application/json" }, body });
  form.inert = false;
  dispatchEvent(new Event("corrected"));
  if (saved !== shown) return;
  (error ? correction : find("#close")).focus();
  if (error) return tell(`${status ? "Not saved" : "Perhaps not saved"}: ${error}.`, true);
  saved.play = { ...saved.play, genre: data.genre, corrected_from: saved.play.corrected_from ?? saved.play.genre };
  describe(saved.play);
  tell(`Saved as ${data.genre}${data.filed ? ", and the excerpt is filed for training" : " in the history"}.`);
};

correction.oninput = markChoice;
audio.onerror = () => {
  // Firefox reports a missing sound output as an error too, once the excerpt has loaded.
  const cause = audio.duration ? "Check this device's sound output." : "It may have been dropped for the size limit.";
  if (dialog.open) setText(noExcerpt, `The excerpt cannot be played. ${cause}`);
};
find("#close").onclick = () => dialog.close();
dialog.onclose = () => {
  if (dialog.open) return; // the event comes late, and another play may be shown by now
  audio.removeAttribute("src");
  audio.load();
  // Its row is drawn anew after a correction, so the browser cannot give the focus back.
  [...document.querySelectorAll("#plays button")].find((button) => Number(button.dataset.start) === shown.play.start)?.focus();
};
addEventListener("address", () => dialog.close());
