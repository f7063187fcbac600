// The node and its corpora: opening one, and what to say if it is gone or has a newer version.

/** @import { Listed, NodeInfo, Refusal } from "../replies.js" */
/** @import { State } from "./core/address.js" */
import { changed, opening } from "./core/address.js";
import { call, Failure } from "./core/api.js";
import { Corpus, nameOf, versioned } from "./core/corpus.js";
import { h } from "./core/dom.js";
import { forgetToken } from "./core/token.js";
import { action, failed, locked, message, notice } from "./parts/states.js";

const LAST_CORPUS = "sirenia.corpus";

/** @param {HTMLElement} newest */
function gone(newest) {
  const why = "The corpus has changed since this address was made, and may give other numbers.";
  return message("This version is gone", why, newest);
}

export class Library {
  /** @type {Listed[]} */
  corpora = [];
  /** @type {NodeInfo | undefined} */
  node;

  /**
   * @param {string} name With none, the corpus that was used last.
   * @param {AbortSignal} signal
   */
  async open(name, signal) {
    const meet = () => Promise.all([call("node", undefined, signal), call("list", {}, signal)]);
    // A token that the node no longer knows must not hide its public corpora.
    const [node, { rows }] = await meet().catch((/** @type {unknown} */ error) => {
      if (Failure.from(error).refusal.kind === "unauthorized" && forgetToken()) return meet();
      throw error;
    });
    [this.node, this.corpora] = [node, rows];

    const usual = this.#listed(localStorage.getItem(LAST_CORPUS) ?? "") ?? rows[0];
    const wanted = name || usual?.corpus;
    if (!wanted) throw new Failure({ kind: "not_found", message: "there is no corpus" });
    const corpus = await Corpus.load(wanted, signal);
    signal.throwIfAborted();
    localStorage.setItem(LAST_CORPUS, corpus.info.corpus);
    return { node, corpus };
  }

  /** Lists the corpora again. If the node does not answer, the next question will tell of it. */
  async refresh() {
    this.corpora = (await call("list", {}).catch(() => ({ rows: this.corpora }))).rows;
  }

  /** @param {string} corpus */
  #listed(corpus) {
    return this.corpora.find((it) => it.corpus === nameOf(corpus));
  }

  /**
   * The way to the newest version of the state's corpus, if that is another.
   * @param {State} state
   */
  #toNewest(state) {
    const listed = this.#listed(state.corpus);
    if (!listed || `${listed.corpus}@${listed.version}`.startsWith(state.corpus)) return undefined;
    // Positions are not kept from version to version.
    const steps = state.steps.filter(([kind]) => kind !== "document");
    return action("Open the newest", changed(state, { corpus: versioned(listed), steps }));
  }

  /** @param {State} state */
  noticeOfNewer(state) {
    const newest = this.#toNewest(state);
    const text = "This corpus has a newer version. You are reading the one that the address names.";
    return newest && notice(text, newest);
  }

  /**
   * Says so if parts are missing because a later version dropped them, and will not come back.
   * @param {State} state
   * @param {Refusal} refusal
   */
  async whyMissing(state, { missing = [] }) {
    if (missing.length === 0) return undefined;
    await this.refresh();
    const newest = this.#toNewest(state);
    const now = newest && (await call("info", { corpus: nameOf(state.corpus) }).catch(() => null));
    const dropped = now && missing.some((id) => !now.parts.some((part) => part.id === id));
    return dropped ? gone(newest) : undefined;
  }

  /**
   * Why a corpus could not be opened.
   * @param {State} state
   * @param {Refusal} refusal
   */
  whyClosed(state, refusal) {
    const [newest, [first]] = [this.#toNewest(state), this.corpora];
    if (!["usage", "not_found", "missing"].includes(refusal.kind)) return failed(refusal, state);
    if (newest) return gone(newest);
    if (this.#listed(state.corpus)) return failed(refusal, state);
    if (this.node?.access === "public") return locked();
    if (first) {
      const why = `This node knows no corpus named ${nameOf(state.corpus)}.`;
      return message("No such corpus", why, action(`Open ${first.corpus}`, opening(first.corpus)));
    }
    const command = h("code", {}, "sirenia add NAME FILE…");
    return message("No corpus yet", ["Make one with ", command, ", then reload this page."]);
  }
}
