// The values of one text type, to tick.

/** @import { Counted } from "../../replies.js" */
/** @import { Latest } from "../core/api.js" */
/** @import { Corpus } from "../core/corpus.js" */
/** @import { Pick } from "../core/text-types.js" */
import { current } from "../core/address.js";
import { ask, Failure } from "../core/api.js";
import { literal } from "../core/cql.js";
import { fill, h, value } from "../core/dom.js";
import { capital, fieldName, whole } from "../core/format.js";
import { entered } from "./controls.js";

const MOST = 500;

const ORDER = new Intl.Collator(undefined, { numeric: true });

/**
 * @param {Corpus} corpus
 * @param {string} type
 * @param {Pick} pick Changed in place.
 * @param {Latest} requests
 * @param {() => void} onchange
 */
export function valueList(corpus, type, pick, requests, onchange) {
  const list = h("ul", {}, h("li", { class: "faint" }, "Loading…"));
  const range = h(
    "div",
    { class: "between", hidden: !pick.least && !pick.most },
    bound("least", "from"),
    "–",
    bound("most", "to"),
  );

  /** @type {(end: "least" | "most", label: string) => HTMLElement} */
  function bound(end, label) {
    const oninput = (/** @type {Event} */ event) => {
      pick[end] = entered(event).trim();
      onchange();
    };
    return h("input", {
      value: pick[end],
      placeholder: label,
      "aria-label": label,
      inputmode: "numeric",
      oninput,
    });
  }

  /** @type {(row: Counted, most: number) => HTMLElement} */
  function item({ key: [text = ""], count }, most) {
    const toggle = () => {
      pick.values = box.checked ? [...pick.values, text] : pick.values.filter((it) => it !== text);
      onchange();
    };
    const box = h("input", {
      type: "checkbox",
      checked: pick.values.includes(text),
      onchange: toggle,
    });
    const bar = h("span", { class: "bar" }, h("span", { "--share": count / most }));
    return h(
      "li",
      {},
      h("label", {}, box, value(text), h("span", { class: "faint" }, whole(count)), bar),
    );
  }

  /** @param {string} sought */
  async function load(sought) {
    const signal = requests.next();
    const search = sought ? { pattern: `(?i).*${literal(sought)}.*`, regex: true } : {};
    const parameters = {
      corpus: corpus.id,
      partial: current().partial,
      attr: [type],
      ...search,
      limit: MOST,
    };
    try {
      const { rows, more, complete } = await ask({ command: "words", parameters }, signal);
      if (signal.aborted) return;
      const numbers = rows.filter(({ key }) => /^\d+$/.test(key[0] ?? ""));
      if (2 * numbers.length > rows.length) range.hidden = false;
      const sorted = rows.toSorted((a, b) => ORDER.compare(a.key[0] ?? "", b.key[0] ?? ""));
      const rest = more
        ? `These are the ${MOST} largest. Type to find others.`
        : !rows.length && "No value has this text.";
      fill(
        list,
        !complete && h("li", { class: "wrong" }, "Incomplete: some parts are out of reach."),
        sorted.map((row) => item(row, rows[0]?.count ?? 1)),
        rest && h("li", { class: "faint" }, rest),
      );
    } catch (error) {
      if (!signal.aborted)
        fill(list, h("li", { class: "wrong" }, capital(Failure.from(error).message)));
    }
  }

  void load("");
  const label = `Find ${fieldName(type)}`;
  const oninput = (/** @type {Event} */ event) => void load(entered(event).trim());
  const finder = h("input", {
    type: "search",
    dir: "auto",
    placeholder: label,
    "aria-label": label,
    oninput,
  });
  return [h("div", { class: "finder" }, finder, range), list];
}
