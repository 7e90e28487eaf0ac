// The two lists, with each score in parts and the moves from A to B.

import { decimal, find, make } from "./elements.js";

export const MATCHES = {
  pin: "pinned",
  reading: "reading",
  word: "later word",
  typo: "typo",
  ending: "ending",
};

/** Typos and endings only fill a list, and a pin's score is merely huge. */
export const isScored = ({ match }) => !["pin", "typo", "ending"].includes(match);

export function showRankings(lists, colours, onChoose) {
  const signals = (one) => one.parts.filter(({ name }) => colours.has(name));
  const total = (one) => signals(one).reduce((sum, { points }) => sum + points, 0);
  const longest = Math.max(1e-9, ...[...lists.a, ...lists.b].map(total));

  const segment = ({ name, points }) =>
    make("i", {
      title: `${name} ${decimal(points)}`,
      "--colour": colours.get(name),
      "--share": points / longest,
    });

  for (const [side, other] of [
    ["a", lists.b],
    ["b", lists.a],
  ]) {
    const rows = lists[side].map((one, place) => {
      const before = other.findIndex(({ text }) => text === one.text);
      const tags = one.match in MATCHES ? [make("small", {}, MATCHES[one.match])] : [];
      const button = make(
        "button",
        { type: "button", "data-side": side, "data-text": one.text },
        make("span", { class: "rank" }, place + 1),
        make("span", { class: "text" }, make("bdi", { title: one.text }, one.text), ...tags),
        move(side, before, place),
        make(
          "span",
          { class: "bar" },
          ...signals(one)
            .filter(({ points }) => points)
            .map(segment),
        ),
        make("span", { class: "score" }, isScored(one) ? decimal(one.score) : ""),
      );
      button.addEventListener("click", () => onChoose({ side, text: one.text }));
      return make("li", {}, button);
    });
    const nothing = make("li", { class: "nothing" }, "No suggestions.");
    find(`#${side} ol`).replaceChildren(...(rows.length ? rows : [nothing]));
  }
}

export function markChosen(chosen) {
  for (const button of document.querySelectorAll(".ranking li button")) {
    const isSame = button.dataset.text === chosen?.text;
    button.classList.toggle("same", isSame);
    button.ariaPressed = isSame && button.dataset.side === chosen.side;
  }
}

/** B's rows say how they moved from A. A's rows say only whether B has dropped them. */
function move(side, before, place) {
  const mark = (kind, sign, words) =>
    make("span", { class: `move ${kind}`, role: "img", "aria-label": words, title: words }, sign);
  const by = Math.abs(before - place);
  if (before < 0)
    return side === "a" ? mark("out", "out", "not in B") : mark("up", "new", "not in A");
  if (side === "a" || !by) return make("span");
  return before > place ? mark("up", `↑${by}`, `up ${by}`) : mark("down", `↓${by}`, `down ${by}`);
}
