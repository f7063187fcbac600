// The dialog in which a subcorpus is chosen from lists of text types, or written as a query.

/** @import { Corpus } from "../core/corpus.js" */
import { current } from "../core/address.js";
import { ask, call, Failure, Latest } from "../core/api.js";
import { byId, fill, h, icon, keepingFocus } from "../core/dom.js";
import { capital, counted, fieldName } from "../core/format.js";
import { noPicks, pickOf, readPicks, writePicks } from "../core/text-types.js";
import { field } from "./controls.js";
import { button } from "./states.js";
import { valueList } from "./value-list.js";

/**
 * @param {object} task
 * @param {Corpus} task.corpus
 * @param {string} task.title
 * @param {string} task.query The subcorpus to start from.
 * @param {boolean} task.canSave
 * @param {(query: string) => void} task.done
 */
export function chooseSubcorpus({ corpus, title, query, canSave, done }) {
  const dialog = byId("subcorpus-dialog", HTMLDialogElement);
  let picks = readPicks(query) ?? noPicks();
  // The first type whose values are shared by documents is the likeliest to be wanted.
  const general = corpus.textTypes.find((it) => it !== corpus.title && it !== corpus.identifier);
  let [shown = general ?? corpus.textTypes[0]] = picks.keys();
  const [sizes, lists] = [new Latest(), new Latest()];

  const types = h("div", { class: "types" });
  const values = h("div", { class: "values" });
  const size = h("p", { class: "size", role: "status" });
  const written = h("input", {
    value: query,
    spellcheck: "false",
    placeholder: "the whole corpus",
  });
  written.addEventListener("input", () => rewrite(written.value));

  /** @param {string} text */
  function rewrite(text) {
    if (written.value !== text) written.value = text;
    picks = readPicks(text.trim()) ?? noPicks();
    showValues();
    void measure();
  }

  function showTypes() {
    const buttons = corpus.textTypes.map((type) => {
      const { values, least, most } = pickOf(picks, type);
      const onclick = () => {
        shown = type;
        showValues();
      };
      const badge = values.length ? String(values.length) : (least || most) && "range";
      const attributes = {
        id: `type-${type}`,
        type: "button",
        "aria-pressed": type === shown,
        onclick,
      };
      return h(
        "button",
        attributes,
        capital(fieldName(type)),
        badge !== "" && h("span", { class: "badge" }, badge),
      );
    });
    const saved = corpus.info.saved.map((name) =>
      h("button", { type: "button", onclick: () => rewrite(`@${name}`) }, `@${name}`),
    );
    keepingFocus(() => fill(types, buttons, saved.length > 0 && h("h3", {}, "Saved"), saved));
  }

  function showValues() {
    showTypes();
    if (!shown) {
      fill(
        values,
        h("p", { class: "faint" }, "This corpus has no text types. Any query can be a subcorpus."),
      );
      return;
    }
    const onchange = () => {
      written.value = writePicks(picks);
      showTypes();
      void measure();
    };
    fill(values, valueList(corpus, shown, pickOf(picks, shown), lists, onchange));
  }

  async function measure() {
    const signal = sizes.next();
    const parameters = {
      corpus: corpus.id,
      in: written.value.trim(),
      partial: current().partial,
      limit: 0,
    };
    try {
      const { tokens, total, complete } = await ask({ command: "docs", parameters }, signal);
      const share = ((100 * tokens) / (corpus.info.tokens || 1)).toFixed(1);
      if (signal.aborted) return;
      fill(
        size,
        `${counted(tokens, "token")} in ${counted(total ?? 0, "document")}, ${share}% of the corpus`,
        !complete && ", incomplete",
      );
    } catch (error) {
      if (!signal.aborted) complain(error);
    }
  }

  /** @param {unknown} error */
  function complain(error) {
    fill(size, h("span", { class: "wrong" }, capital(Failure.from(error).message)));
  }

  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    const [query, name] = [written.value.trim(), saveAs.value.trim()];
    /** @param {string} subcorpus */
    const finish = (subcorpus) => {
      dialog.close();
      done(subcorpus);
    };
    if (!name || !query) {
      finish(query);
      return;
    }
    call("save", { corpus: corpus.info.corpus, name, query }).then((saved) => {
      corpus.info.saved = [...new Set([...corpus.info.saved, saved.name])];
      finish(`@${saved.name}`);
    }, complain);
  }

  const saveAs = h("input", { placeholder: "optional", spellcheck: "false" });
  const close = {
    type: "button",
    class: "button quiet square",
    "aria-label": "Close",
    onclick: () => dialog.close(),
  };
  fill(
    dialog,
    h("header", {}, h("h2", { id: "subcorpus-title" }, title), h("button", close, icon("close"))),
    h("div", { class: "picker" }, types, values),
    h(
      "form",
      { onsubmit: submit },
      h(
        "div",
        { class: "pair" },
        field("As a query", written),
        canSave && field("Save as", saveAs),
      ),
      h(
        "footer",
        {},
        size,
        button("Clear", () => rewrite("")),
        h("button", { class: "button primary" }, "Apply"),
      ),
    ),
  );
  rewrite(query);
  dialog.showModal();
  values.querySelector("input")?.focus();
}
