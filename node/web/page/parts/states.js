// What stands in place of rows when there are none: empty, loading and failed states.

/** @import { Refusal } from "../../replies.js" */
/** @import { State } from "../core/address.js" */
/** @import { Child } from "../core/dom.js" */
import { address, changed, go } from "../core/address.js";
import { h } from "../core/dom.js";
import { capital, counted } from "../core/format.js";

/**
 * @param {string} title
 * @param {Child | Child[]} text
 * @param {Child[]} actions
 */
export function message(title, text, ...actions) {
  const choices = h("div", { class: "actions" }, actions);
  return h("div", { class: "message" }, h("h2", {}, title), h("p", {}, text), choices);
}

/**
 * @param {string} label
 * @param {State} state
 */
export function action(label, state, { primary = false } = {}) {
  return h("a", { class: primary ? "button primary" : "button", href: address(state) }, label);
}

/**
 * @param {string} label
 * @param {() => void} onclick
 */
export function button(label, onclick, { primary = false } = {}) {
  return h(
    "button",
    { type: "button", class: primary ? "button primary" : "button", onclick },
    label,
  );
}

/**
 * @param {string} text
 * @param {() => void} [stop]
 */
export function loading(text, stop) {
  return h(
    "div",
    { class: "loading" },
    h("span", { class: "spinner" }),
    h("p", {}, text),
    stop && button("Stop", stop),
  );
}

/** @param {State} state */
export function noHits(state) {
  const { steps, subcorpus } = state;
  const why = steps.length
    ? "No hit of this search passes its steps."
    : `Nothing in this ${subcorpus ? "subcorpus" : "corpus"} matches. Check the spelling, or put * where any letters may stand.`;
  return message(
    "No hits",
    why,
    steps.length > 0 && action("Undo the last step", changed(state, { steps: steps.slice(0, -1) })),
    subcorpus !== "" && action("Search the whole corpus", changed(state, { subcorpus: "" })),
  );
}

/**
 * @param {State} state
 * @param {string} advice
 */
export function noRows(state, advice) {
  if (state.from === 0 && !state.at) return message("Nothing to list", advice);
  return message(
    "Past the end",
    "The list ends before this place.",
    action("Go to the start", changed(state, {})),
  );
}

/**
 * A text with the place of its fault marked.
 * @param {Refusal} refusal
 */
export function marked({ text = "", start = 0, end = 0 }) {
  const characters = Array.from(text);
  /** @type {(from: number, to?: number) => string} */
  const piece = (from, to) => characters.slice(from, to).join("");
  return [piece(0, start), h("mark", {}, piece(start, end)), piece(end)];
}

/**
 * A message of the node's, in which names stand between backticks.
 * @param {string} text
 */
function worded(text) {
  return capital(text)
    .split(/`([^`]+)`/)
    .map((it, at) => (at % 2 ? h("code", {}, it) : it));
}

/** @type {Record<string, string>} */
const TITLES = {
  query: "The query has a fault",
  usage: "This cannot be asked",
  limit: "This is past a limit",
  timeout: "Time ran out",
  busy: "The node is busy",
  forbidden: "This is not open to the public",
  not_found: "Not found",
  damaged: "Stored data is damaged",
  unreachable: "The node does not answer",
  stopped: "Stopped",
};

/** The kinds of failure that asking again would not mend. */
const LASTING = ["query", "usage", "forbidden", "not_found"];

export function locked() {
  return message("Open the address that the node printed", [
    "This page needs the node’s token. ",
    h("code", {}, "sirenia node"),
    " prints an address that ends in ",
    h("code", {}, "#token=…"),
    " when it starts. Open that once in this browser, and links to this node will work from then on.",
  ]);
}

/**
 * @param {Refusal} refusal
 * @param {State} state
 */
export function failed(refusal, state) {
  const { kind, text, missing = [] } = refusal;
  const again = button("Try again", () => go(state));
  if (kind === "unauthorized") return locked();
  const panel =
    kind === "missing"
      ? message(
          "Part of the corpus is out of reach",
          `No running node holds ${counted(missing.length, "part")} that this question needs, so any count would be too low.`,
          action("Answer from the rest", { ...state, partial: true }, { primary: true }),
          again,
          action("See the mesh", changed(state, { view: "mesh" })),
        )
      : message(
          TITLES[kind] ?? "Something went wrong",
          [
            ...worded(refusal.message),
            text !== undefined && h("code", { class: "fault" }, marked(refusal)),
          ],
          !LASTING.includes(kind) && again,
        );
  panel.setAttribute("role", "alert");
  return panel;
}

/**
 * A line of warning above the rows.
 * @param {string} text
 * @param {Child[]} actions
 */
export function notice(text, ...actions) {
  return h("div", { class: "notice", role: "status" }, h("p", {}, text), actions);
}
