// Starts the page, and shows whatever the address names whenever it changes.
//
//   library.js  opens a corpus
//   stage.js    shows a view
//   core/       the address, the API, CQL and the DOM
//   parts/      what views share: the search box, controls, tables, dialogs
//   charts/     SVG charts
//   views/      one file for each tab

/** @import { Answer, NodeInfo, Refusal } from "../replies.js" */
/** @import { Corpus } from "./core/corpus.js" */
import { address, changed, current, FIRST_VIEW, go } from "./core/address.js";
import { Failure, Latest } from "./core/api.js";
import { nameOf } from "./core/corpus.js";
import { byId, fill } from "./core/dom.js";
import { takeToken } from "./core/token.js";
import { Library } from "./library.js";
import { showHeader } from "./parts/header.js";
import { onKey } from "./parts/keys.js";
import { hidePassage, showPassage } from "./parts/passage.js";
import { placePopovers } from "./parts/popovers.js";
import { SearchBox } from "./parts/search-box.js";
import { chooseSubcorpus } from "./parts/subcorpus.js";
import { applyTheme, toggleTheme } from "./parts/theme.js";
import { prepareSteps, undo } from "./parts/trail.js";
import { clear, showAlone, showFailure, showView } from "./stage.js";
import { viewNamed } from "./views/index.js";

const STOPPED = { kind: "stopped", message: "the search was stopped before it had an answer" };

const library = new Library();
const requests = new Latest();
const box = new SearchBox((query) => {
  const state = withQuery(query);
  go(viewNamed(state.view).about === "hits" ? state : { ...state, view: FIRST_VIEW });
});

/** @type {{ node: NodeInfo, corpus: Corpus } | undefined} */
let opened;
/** @type {Answer | undefined} */
let last;
/** The address whose view is shown or on its way, less any open passage. */
let showing = "";

async function show() {
  if (takeToken()) opened = undefined;
  if (opened && address({ ...current(), line: "" }) === showing) return passage();

  const signal = requests.next();
  box.show(current().query);
  hidePassage();
  try {
    const { node, corpus } = opened?.corpus.id === current().corpus ? opened : await open(signal);
    const state = current();
    showing = address({ ...state, line: "" });
    frame();
    const stop = () => {
      requests.next();
      showFailure(state, STOPPED);
    };
    const context = { state, corpus, corpora: library.corpora, node, last, signal };
    last = (await showView(context, stop)) ?? last;
    if (state.line && !signal.aborted) await passage();
  } catch (error) {
    if (!signal.aborted) await fail(Failure.from(error).refusal, signal);
  }
}

/**
 * @param {Refusal} refusal
 * @param {AbortSignal} signal
 */
async function fail(refusal, signal) {
  const state = current();
  const why = opened ? await library.whyMissing(state, refusal) : library.whyClosed(state, refusal);
  if (signal.aborted) return;
  frame();
  if (why) {
    fill(byId("newer", HTMLElement));
    showAlone(state, why);
  } else {
    box.mark(refusal);
    showFailure(state, refusal);
  }
}

/**
 * Opens the corpus that the address names, and writes its version there.
 * @param {AbortSignal} signal
 */
async function open(signal) {
  opened = last = box.corpus = undefined;
  clear();
  opened = await library.open(current().corpus, signal);
  history.replaceState(null, "", address({ ...current(), corpus: opened.corpus.id }));
  prepareSteps(opened.corpus);
  box.corpus = opened.corpus;
  return opened;
}

/** Sets all that stands around a view. */
function frame() {
  const state = current();
  const names = [state.query, opened && viewNamed(state.view).title, nameOf(state.corpus)];
  document.title = [...names.filter(Boolean), "Sirenia"].join(" · ");
  document.body.dataset.access = opened?.node.access ?? "none";
  showHeader(state, library.corpora);
  fill(byId("newer", HTMLElement), opened && library.noticeOfNewer(state));
}

async function lookForNewer() {
  if (!opened) return;
  const before = JSON.stringify(library.corpora);
  await library.refresh();
  if (JSON.stringify(library.corpora) !== before) frame();
}

async function passage() {
  if (opened) await showPassage(current(), opened.corpus, opened.node.limits?.context);
}

/** @param {string} query Steps belong to their query, and go with it. */
function withQuery(query) {
  const state = current();
  return changed(state, { query, steps: query === state.query ? state.steps : [] });
}

function pickSubcorpus() {
  if (!opened) return;
  chooseSubcorpus({
    corpus: opened.corpus,
    title: "Subcorpus",
    query: current().subcorpus,
    canSave: opened.node.access === "owner",
    done: (subcorpus) => go({ ...withQuery(box.typed()), subcorpus }),
  });
}

const help = byId("help-dialog", HTMLDialogElement);
byId("help", HTMLElement).addEventListener("click", () => help.showModal());
byId("theme", HTMLElement).addEventListener("click", toggleTheme);
byId("undo", HTMLElement).addEventListener("click", undo);
byId("subcorpus", HTMLElement).addEventListener("click", pickSubcorpus);
addEventListener("keydown", onKey);
addEventListener("focus", () => void lookForNewer());
addEventListener("hashchange", () => void show());
addEventListener("retry", () => {
  showing = "";
  void show();
});
history.scrollRestoration = "manual";
applyTheme();
placePopovers();
void show();
if (!current().query) byId("query", HTMLElement).focus();
