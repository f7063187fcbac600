// Shows a view: its tools at once, and its rows when they come, unless they are no longer wanted.

/** @import { Answer, Refusal } from "../replies.js" */
/** @import { State } from "./core/address.js" */
/** @import { Child } from "./core/dom.js" */
/** @import { Context } from "./views/view.js" */
import { address } from "./core/address.js";
import { Failure } from "./core/api.js";
import { byId, fill, h, keepingFocus, update } from "./core/dom.js";
import { offerExports } from "./parts/export.js";
import { failed, loading } from "./parts/states.js";
import { caveats, size, source } from "./parts/summary.js";
import { showSteps } from "./parts/trail.js";
import { viewNamed } from "./views/index.js";
import { overview } from "./views/overview.js";

const main = byId("main", HTMLElement);
const content = byId("content", HTMLElement);
const summary = byId("summary", HTMLElement);
const progress = byId("progress", HTMLElement);

/**
 * How far down each address was read, for going back to it.
 * @type {Map<string, number>}
 */
const scrolled = new Map();

/** @type {State | undefined} */
let onStage;

/**
 * @param {State} state
 * @param {Child[]} children
 */
function present(state, children) {
  const hadFocus = content.contains(document.activeElement);
  keepingFocus(() => fill(content, children));
  if (hadFocus && document.activeElement === document.body) content.focus({ preventScroll: true });
  fill(progress);
  main.ariaBusy = "false";
  onStage = state;
  scrollTo(0, scrolled.get(address({ ...state, line: "" })) ?? 0);
}

/** Clears the stage while another corpus is opened. */
export function clear() {
  main.dataset.about = "nothing";
  main.ariaBusy = "true";
  onStage = undefined;
  fill(content);
  fill(progress, loading("Opening the corpus…"));
}

/**
 * Shows a message in place of any view.
 * @param {State} state
 * @param {HTMLElement} message
 */
export function showAlone(state, message) {
  main.dataset.about = "nothing";
  present(state, [message]);
}

/**
 * @param {State} state
 * @param {Refusal} refusal
 */
export function showFailure(state, refusal) {
  fill(summary, h("strong", { class: "faint" }, "No answer"));
  offerExports([]);
  present(state, [failed(refusal, state)]);
}

/**
 * @param {Context} context
 * @param {() => void} stop What the reader may do while waiting.
 * @returns {Promise<Answer | undefined>} Once all is shown.
 */
export async function showView(context, stop) {
  const { state, signal } = context;
  const view = viewNamed(state.view);
  const purpose = state.query ? undefined : view.purpose;
  if (onStage) scrolled.set(address({ ...onStage, line: "" }), scrollY);
  // Rows stay, dimmed, until others of their kind replace them.
  if (onStage?.view !== state.view || !onStage.query !== !state.query) {
    if (content.contains(document.activeElement)) content.focus({ preventScroll: true });
    fill(content);
    fill(summary);
  }
  onStage = undefined;
  main.dataset.about = purpose
    ? "nothing"
    : view.about === "hits" && !state.query
      ? "corpus"
      : view.about;
  main.ariaBusy = "true";
  fill(progress, loading("Searching…", stop));
  showSteps(state);
  offerExports([]);
  update(byId("tools", HTMLElement), purpose ? [] : view.tools(context));

  const shown = purpose ? overview(context, purpose) : await view.show(context);
  const { answer, counting } = shown;
  if (signal.aborted) return undefined;
  present(state, [
    ...(answer ? caveats(state, answer) : []),
    ...shown.content,
    answer && source(state, answer),
  ]);
  offerExports(shown.exports ?? []);
  fill(
    summary,
    counting
      ? h("strong", { class: "faint counting" }, "Counting…")
      : answer
        ? size(state, answer)
        : h("strong", {}, view.title),
  );
  if (!counting) return answer;

  // The first lines may be whole while the count, which needs every part, is not.
  const counted = await counting.catch((/** @type {unknown} */ error) => Failure.from(error));
  signal.throwIfAborted();
  if (counted instanceof Failure) throw counted;
  fill(summary, size(state, counted));
  return counted;
}
