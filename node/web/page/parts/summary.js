// What is said about an answer: its size above the rows, and its source and cost below them.

/** @import { Answer } from "../../replies.js" */
/** @import { State } from "../core/address.js" */
import { address, changed } from "../core/address.js";
import { versioned } from "../core/corpus.js";
import { code, h } from "../core/dom.js";
import { capital, counted, decimal, whole } from "../core/format.js";
import { isSample } from "../core/steps.js";
import { action, notice } from "./states.js";

/** The notes that the page has words of its own for, or whose first line is on a command's options. */
const SAID_OTHERWISE = /^(incomplete|.* --[a-z])/;

/**
 * @param {State} state
 * @param {Answer} answer
 */
export function size(state, { hits, tokens, reference_tokens: reference, complete }) {
  const place = state.subcorpus ? "in the subcorpus" : "in the corpus";
  /** @type {(figure: string, detail: string) => HTMLElement[]} */
  const said = (figure, detail) => [
    h("strong", {}, figure),
    h("span", {}, detail, !complete && ", incomplete"),
  ];
  if (hits == null) {
    return said(
      counted(tokens, "token"),
      reference === undefined ? place : `against ${whole(reference)}`,
    );
  }
  const rate = tokens ? `${decimal((hits / tokens) * 1e6)} per million tokens` : "in no text";
  return said(counted(hits, "hit"), isSample(state.steps) ? "in a sample" : rate);
}

/**
 * @param {State} state
 * @param {Answer} answer
 */
export function caveats(state, { complete, missing, tokens, notes }) {
  const gap = `Incomplete: ${counted(missing.length, "part")} could not be reached. These figures are from the other ${counted(tokens, "token")}.`;
  return [
    !complete && notice(gap, action("Ask for the whole answer", { ...state, partial: false })),
    complete && tokens === 0 && notice("This subcorpus is empty."),
    ...notes.filter((note) => !SAID_OTHERWISE.test(note)).map((note) => notice(capital(note))),
  ];
}

/**
 * @param {State} state
 * @param {Answer} answer
 */
export function source(state, answer) {
  const { cql, tokens, stats } = answer;
  const time = stats.elapsed_ms < 1 ? "under 1 ms" : `${whole(stats.elapsed_ms)} ms`;
  // A saved query has steps that its CQL alone would lose.
  const href = !state.query.startsWith("@") && address(changed(state, { query: cql ?? "" }));
  return h(
    "footer",
    { class: "source" },
    cql !== undefined && h("p", {}, "Read as ", h("a", { href, title: "Edit as CQL" }, code(cql))),
    h("p", {}, `${versioned(answer)} · ${counted(tokens, "token")} · ${time}`),
  );
}
