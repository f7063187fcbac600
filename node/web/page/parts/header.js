// The bar at the top, and the tabs under it.

/** @import { Listed } from "../../replies.js" */
/** @import { State } from "../core/address.js" */
/** @import { Choice } from "./controls.js" */
import { address, changed, go, opening } from "../core/address.js";
import { nameOf } from "../core/corpus.js";
import { byId, centre, h, update } from "../core/dom.js";
import { subcorpusName } from "../core/text-types.js";
import { TABS } from "../views/index.js";
import { entered, select } from "./controls.js";

/**
 * @param {State} state
 * @param {Listed[]} corpora
 */
export function showHeader(state, corpora) {
  const name = nameOf(state.corpus);
  /** @type {Choice[]} */
  const choices = corpora.map(({ corpus }) => [corpus, corpus]);
  const onchange = (/** @type {Event} */ event) => go(opening(entered(event)));
  update(byId("corpora", HTMLElement), [
    select({ id: "corpus", "aria-label": "Corpus", onchange }, choices, name),
  ]);

  const subcorpus = byId("subcorpus", HTMLElement);
  subcorpus.title = state.subcorpus || "Choose a subcorpus";
  subcorpus.classList.toggle("set", state.subcorpus !== "");
  byId("subcorpus-name", HTMLElement).textContent =
    subcorpusName(state.subcorpus) || "Whole corpus";

  /** @param {string} view */
  const link = (view) => ({
    href: address(changed(state, { view })),
    "aria-current": view === state.view ? "page" : "false",
  });
  const tabs = Object.entries(TABS).map(([view, { title, about }]) =>
    h("a", { id: `tab-${view}`, class: about, ...link(view) }, title),
  );
  update(byId("tabs", HTMLElement), tabs);
  requestAnimationFrame(() => centre(document.getElementById(`tab-${state.view}`)));
  for (const [attribute, it] of Object.entries(link("mesh")))
    byId("mesh", HTMLElement).setAttribute(attribute, it);
  byId("home", HTMLAnchorElement).href = address(opening(state.corpus));
}
