// Starts the page, and shows whatever the address names whenever it changes.
//
//   core/    the address, the API, CQL and the DOM
//   parts/   what views share: the search box, controls, tables, dialogs
//   charts/  SVG charts
//   views/   one file for each tab

/** @import { Answer, Listed, NodeInfo } from "../replies.js" */
/** @import { State } from "./core/address.js" */
import { address, changed, current, FIRST_VIEW, go, opening } from "./core/address.js";
import { call, Failure, Latest } from "./core/api.js";
import { Corpus, nameOf, versioned } from "./core/corpus.js";
import { byId, fill, h } from "./core/dom.js";
import { forgetToken, takeToken } from "./core/token.js";
import { showHeader } from "./parts/header.js";
import { onKey } from "./parts/keys.js";
import { showPassage } from "./parts/passage.js";
import { placePopovers } from "./parts/popovers.js";
import { SearchBox } from "./parts/search-box.js";
import { action, failed, locked, message, notice } from "./parts/states.js";
import { chooseSubcorpus } from "./parts/subcorpus.js";
import { applyTheme, toggleTheme } from "./parts/theme.js";
import { prepareSteps, undo } from "./parts/trail.js";
import { clear, showAlone, showFailure, showView } from "./stage.js";
import { viewNamed } from "./views/index.js";

const LAST_CORPUS = "sirenia.corpus";

const requests = new Latest();

/** @type {NodeInfo | undefined} */
let node;
/** @type {Listed[]} */
let corpora = [];
/** @type {Corpus | undefined} */
let corpus;
/** @type {Answer | undefined} */
let last;
/** The address whose view is shown or on its way, less any open passage. */
let showing = "";

const box = new SearchBox((query) => {
  const state = withQuery(query);
  go(viewNamed(state.view).about === "hits" ? state : { ...state, view: FIRST_VIEW });
});

/** @param {string} query Steps belong to their query, and go with it. */
function withQuery(query) {
  const state = current();
  return changed(state, { query, steps: query === state.query ? state.steps : [] });
}

/** @param {AbortSignal} signal */
async function connect(signal) {
  const meet = () => Promise.all([call("node", undefined, signal), call("list", {}, signal)]);
  // A token that the node no longer knows must not hide its public corpora.
  const [about, { rows }] = await meet().catch((/** @type {unknown} */ error) => {
    if (Failure.from(error).refusal.kind === "unauthorized" && forgetToken()) return meet();
    throw error;
  });
  corpora = rows;
  document.body.dataset.access = about.access;
  return about;
}

/**
 * The state in its corpus's newest version, if that is another.
 * @param {State} state
 */
function newest(state) {
  const listed = corpora.find((it) => it.corpus === nameOf(state.corpus));
  if (!listed || `${listed.corpus}@${listed.version}`.startsWith(state.corpus)) return undefined;
  // Positions are not kept from version to version.
  const steps = state.steps.filter(([kind]) => kind !== "document");
  return changed(state, { corpus: versioned(listed), steps });
}

function offerNewest() {
  const newer = corpus && newest(current());
  const text = "This corpus has a newer version. You are reading the one that the address names.";
  fill(byId("newer", HTMLElement), newer && notice(text, action("Open the newest", newer)));
}

async function lookForNewer() {
  if (!node) return;
  corpora = (await call("list", {}).catch(() => ({ rows: corpora }))).rows;
  offerNewest();
}

/**
 * Why a corpus cannot be opened.
 * @param {State} state
 * @param {Failure} failure
 */
function unopened(state, { refusal }) {
  const [newer, [first]] = [newest(state), corpora];
  if (!["usage", "not_found", "missing"].includes(refusal.kind)) return failed(refusal, state);
  if (newer) {
    const why =
      "The corpus has changed since this address was made. The newest version may give other numbers.";
    return message(
      "This version is gone",
      why,
      action("Open the newest", newer, { primary: true }),
    );
  }
  if (corpora.some((it) => it.corpus === nameOf(state.corpus))) return failed(refusal, state);
  if (node?.access === "public" && (state.corpus || !first)) return locked();
  if (first)
    return message(
      "No such corpus",
      `This node knows no corpus named ${nameOf(state.corpus)}.`,
      action(`Open ${first.corpus}`, opening(first.corpus)),
    );
  return message("No corpus yet", [
    "Make one with ",
    h("code", {}, "sirenia add NAME FILE…"),
    ", then reload this page.",
  ]);
}

/**
 * Opens the corpus that the address names, or the one used last, and writes its version there.
 * @param {AbortSignal} signal
 */
async function open(signal) {
  corpus = box.corpus = undefined;
  clear();
  byId("passage", HTMLElement).hidden = true;
  node = await connect(signal);
  const usual = corpora.find((it) => it.corpus === localStorage.getItem(LAST_CORPUS)) ?? corpora[0];
  const name = current().corpus || usual?.corpus;
  if (!name) throw new Failure({ kind: "not_found", message: "there is no corpus" });
  const opened = await Corpus.load(name, signal);
  signal.throwIfAborted();
  history.replaceState(null, "", address({ ...current(), corpus: opened.id }));
  localStorage.setItem(LAST_CORPUS, opened.info.corpus);
  prepareSteps(opened);
  last = undefined;
  return (corpus = box.corpus = opened);
}

/** @param {Corpus} corpus */
function passage(corpus) {
  return showPassage(current(), corpus, node?.limits?.context);
}

async function show() {
  if (takeToken()) [corpus, showing] = [undefined, ""];
  let state = current();
  if (corpus && address({ ...state, line: "" }) === showing) return passage(corpus);

  const signal = requests.next();
  box.show(state.query);
  showing = "";
  try {
    const opened = corpus?.id === state.corpus ? corpus : await open(signal);
    if (!node) return;
    state = current();
    showing = address({ ...state, line: "" });
    frame(state);
    const stop = () => {
      requests.next();
      showFailure(state, {
        kind: "stopped",
        message: "the search was stopped before it had an answer",
      });
    };
    if (!state.line) void passage(opened);
    last = (await showView({ state, corpus: opened, corpora, node, last, signal }, stop)) ?? last;
    if (state.line && !signal.aborted) await passage(opened);
  } catch (error) {
    if (signal.aborted) return;
    const failure = Failure.from(error);
    if (corpus) {
      box.mark(failure.refusal);
      showFailure(state, failure.refusal);
      void lookForNewer();
    } else {
      frame(state);
      showAlone(state, unopened(state, failure));
    }
  }
}

/**
 * Sets all that stands around a view.
 * @param {State} state
 */
function frame(state) {
  const names = [
    state.query,
    corpus && viewNamed(state.view).title,
    nameOf(state.corpus),
    "Sirenia",
  ];
  document.title = names.filter(Boolean).join(" · ");
  document.body.classList.toggle("closed", !corpus);
  showHeader(state, corpora);
  offerNewest();
}

function pickSubcorpus() {
  if (!corpus) return;
  const done = (/** @type {string} */ subcorpus) => go({ ...withQuery(box.typed()), subcorpus });
  chooseSubcorpus({
    corpus,
    title: "Subcorpus",
    query: current().subcorpus,
    canSave: node?.access === "owner",
    done,
  });
}

applyTheme();
placePopovers();
history.scrollRestoration = "manual";
byId("theme", HTMLElement).addEventListener("click", toggleTheme);
byId("undo", HTMLElement).addEventListener("click", undo);
byId("subcorpus", HTMLElement).addEventListener("click", pickSubcorpus);
byId("help", HTMLElement).addEventListener("click", () =>
  byId("help-dialog", HTMLDialogElement).showModal(),
);
addEventListener("keydown", onKey);
addEventListener("focus", () => void lookForNewer());
addEventListener("hashchange", () => void show());
addEventListener("retry", () => {
  showing = "";
  void show();
});
void show();
if (!current().query) byId("query", HTMLElement).focus();
