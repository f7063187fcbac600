// The steps taken so far, and the forms that add one.

/** @import { State } from "../core/address.js" */
/** @import { Corpus } from "../core/corpus.js" */
/** @import { Step } from "../core/steps.js" */
/** @import { Choice } from "./controls.js" */
import { address, changed, current, go } from "../core/address.js";
import { byId, fill, h, icon, update } from "../core/dom.js";
import { around, IN_HIT, IN_SENTENCE, stepLabel } from "../core/steps.js";
import { entered, field, select } from "./controls.js";

/** @param {State} state */
export function showSteps(state) {
  const chips = state.steps.map((step, at) => {
    const href = address(changed(state, { steps: state.steps.toSpliced(at, 1) }));
    const remove = h(
      "a",
      { href, "aria-label": "Remove this step", title: "Remove this step" },
      icon("close"),
    );
    return h("li", { class: "chip" }, h("span", {}, stepLabel(step)), remove);
  });
  update(byId("steps", HTMLElement), chips);
  byId("undo", HTMLElement).hidden = chips.length === 0;
}

export function undo() {
  const state = current();
  if (state.steps.length) go(changed(state, { steps: state.steps.slice(0, -1) }));
}

/**
 * @param {HTMLElement} popover
 * @param {Step} step
 */
function take(popover, step) {
  const state = current();
  popover.hidePopover();
  go(changed(state, { steps: [...state.steps, step] }));
}

/**
 * @param {HTMLElement} popover
 * @param {() => Step} step
 * @param {HTMLElement[]} fields
 */
function form(popover, step, ...fields) {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    take(popover, step());
  };
  return h("form", { onsubmit }, fields, h("button", { class: "button primary" }, "Apply"));
}

/** @param {Corpus} corpus */
export function prepareSteps(corpus) {
  prepareFilter(corpus);
  const popover = byId("sample-form", HTMLElement);
  const size = h("input", { type: "number", min: 1, value: 200, required: true, autofocus: true });
  const seed = h("input", { type: "number", min: 0, value: 0, required: true });
  fill(
    popover,
    form(
      popover,
      () => ["sample", String(size.valueAsNumber), String(seed.valueAsNumber)],
      h("div", { class: "pair" }, field("Lines", size), field("Seed", seed)),
      h(
        "p",
        { class: "faint" },
        "The same seed draws the same lines, for anyone with this address.",
      ),
    ),
  );
}

/** @param {Corpus} corpus */
function prepareFilter({ sides, hasSentences, info: { document_structure: document } }) {
  const popover = byId("filter-form", HTMLElement);
  /** @type {Choice[]} */
  const windows = [
    [around(-5, 5), "Up to 5 tokens away"],
    [around(-5, -1), `${sides.left}, up to 5 tokens`],
    [around(1, 5), `${sides.right}, up to 5 tokens`],
    [around(-1, -1), "Just before the hit"],
    [around(1, 1), "Just after the hit"],
    [IN_HIT, "In the hit itself"],
    [IN_SENTENCE, "In the same sentence"],
    ["", "Between two positions…"],
  ];
  const [from, to] = [
    h("input", { type: "number", value: -3 }),
    h("input", { type: "number", value: 3 }),
  ];
  const bounds = h("div", { class: "pair", hidden: true }, field("From", from), field("To", to));
  const onchange = (/** @type {Event} */ event) => (bounds.hidden = entered(event) !== "");
  const window = select(
    { onchange },
    windows.filter(([it]) => hasSentences || it !== IN_SENTENCE),
    around(-5, 5),
  );
  const kind = select(
    {},
    [
      ["keep", "Keep the lines with"],
      ["drop", "Drop the lines with"],
    ],
    "keep",
  );
  kind.ariaLabel = "Keep or drop";
  const plain = {
    dir: "auto",
    spellcheck: "false",
    autocapitalize: "off",
    required: true,
    autofocus: true,
  };
  const query = h("input", {
    ...plain,
    "aria-label": "Word or query",
    placeholder: "a word, a phrase or CQL",
  });
  const step = () => {
    const typed = query.value.trim();
    query.value = "";
    return [kind.value, window.value || around(Number(from.value), Number(to.value)), typed];
  };
  /** @type {(label: string, step: Step) => HTMLElement} */
  const shortcut = (label, it) =>
    h("button", { type: "button", onclick: () => take(popover, it) }, label);
  fill(
    popover,
    form(popover, step, kind, query, field("Where", window), bounds),
    h(
      "div",
      { class: "menu" },
      document !== null && shortcut("Keep the first hit in each document", ["unique", document]),
      hasSentences && shortcut("Keep the first hit in each sentence", ["unique", "s"]),
      shortcut("Keep the first hit of each form", ["unique", "lc"]),
      shortcut("Drop hits inside other hits", ["outermost"]),
    ),
  );
}
