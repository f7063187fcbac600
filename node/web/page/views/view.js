// What a view is, and the way of those that show one paged list.

/** @import { Answer, Listed, NodeInfo, Rows } from "../../replies.js" */
/** @import { State } from "../core/address.js" */
/** @import { Question } from "../core/api.js" */
/** @import { Corpus } from "../core/corpus.js" */
/** @import { Child } from "../core/dom.js" */
/** @import { Export } from "../parts/export.js" */
import { ask } from "../core/api.js";
import { PAGE } from "../core/questions.js";
import { pager } from "../parts/pager.js";
import { noHits, noRows } from "../parts/states.js";

/**
 * @typedef {object} Context
 * @property {State} state
 * @property {Corpus} corpus
 * @property {Listed[]} corpora
 * @property {NodeInfo} node
 * @property {Answer | undefined} last The answer that was shown last.
 * @property {AbortSignal} signal Aborted once another state is to be shown.
 */

/**
 * @typedef {object} Shown
 * @property {Child[]} content
 * @property {Answer} [answer]
 * @property {Promise<Answer>} [counting] The number of hits, if the answer came without it.
 * @property {Export[]} [exports]
 */

/**
 * @typedef {object} View
 * @property {string} title
 * @property {"hits" | "corpus" | "mesh"} about
 * @property {string} [purpose] What it would show, for a view that cannot do without a query.
 * @property {(context: Context) => (HTMLElement | false)[]} tools
 * @property {(context: Context) => Promise<Shown>} show
 */

/**
 * Asks for the page of a list that the address names.
 * @template {keyof Rows} Command
 * @param {Context} context
 * @param {Question<Command>} question
 */
export function askPage({ state, signal }, { command, parameters }, { total = false } = {}) {
  return ask(
    { command, parameters: { ...parameters, from: state.from, limit: PAGE, total } },
    signal,
  );
}

/**
 * A page of a list with its pager, or why it is empty.
 * @param {State} state
 * @param {Question} question
 * @param {Answer} answer
 * @param {HTMLElement} list
 * @param {string} advice What to try if there are no rows.
 * @returns {Shown}
 */
export function paged(state, question, answer, list, advice) {
  if (answer.hits === 0) return { answer, content: [noHits(state)] };
  if (!answer.rows.length) return { answer, content: [noRows(state, advice)] };
  return { answer, content: [list, pager(state, answer)], exports: [question] };
}

/**
 * The keys that a reader has listed, apart by commas.
 * @param {string} text
 */
export function listedKeys(text) {
  return text
    .split(",")
    .map((key) => key.trim())
    .filter(Boolean);
}
