// Saving a whole table. The file is handed over only once its last byte has come.

/** @import { Parameters } from "../core/api.js" */
import { Failure, request } from "../core/api.js";
import { nameOf } from "../core/corpus.js";
import { byId, fill, h, value } from "../core/dom.js";
import { compact } from "../core/format.js";
import { button } from "./states.js";

/**
 * @typedef {object} Export
 * @property {string} command
 * @property {Parameters} parameters
 * @property {string} [label] Tells it from the view's other tables.
 */

const FORMATS = {
  xlsx: "Excel workbook",
  csv: "Comma-separated",
  tsv: "Tab-separated",
  jsonl: "JSON Lines",
};

/** How long a finished export is told of, and its bytes are kept, in milliseconds. */
const LINGER = 6000;

const menu = byId("export-menu", HTMLElement);
const opener = byId("export", HTMLButtonElement);

/** @param {Export[]} exports */
export function offerExports(exports) {
  opener.disabled = exports.length === 0;
  const sections = exports.flatMap((question) => [
    h("h3", {}, question.label ? ["Every row of ", value(question.label)] : "Every row, as"),
    ...Object.entries(FORMATS).map(([format, name]) => {
      const onclick = () => {
        menu.hidePopover();
        void save(question, format);
      };
      return h(
        "button",
        { type: "button", autofocus: true, onclick },
        name,
        h("span", { class: "faint" }, `.${format}`),
      );
    }),
  ]);
  fill(menu, sections);
}

/**
 * @param {Export} question
 * @param {string} format
 */
async function save({ command, parameters }, format) {
  const { corpus } = parameters;
  const name = `${corpus ? nameOf(String(corpus)) : "mesh"}-${command}.${format}`;
  const [controller, status] = [new AbortController(), h("p", {}, `Exporting ${name}…`)];
  const close = () => {
    controller.abort();
    toast.remove();
  };
  const toast = h("div", { class: "toast" }, status, button("Cancel", close));
  byId("toasts", HTMLElement).append(toast);

  let bytes = 0;
  /** @type {TransformStream<Uint8Array, Uint8Array>} */
  const counter = new TransformStream({
    transform(chunk, onward) {
      bytes += chunk.length;
      status.textContent = `Exporting ${name}: ${compact(bytes / 1e6)} MB…`;
      onward.enqueue(chunk);
    },
  });
  try {
    const whole = { ...parameters, format, limit: corpus && "all" };
    const file = await request(command, whole, controller.signal, (response) =>
      new Response(response.body?.pipeThrough(counter)).blob(),
    );
    const href = URL.createObjectURL(file);
    h("a", { href, download: name }).click();
    fill(toast, h("p", {}, `Exported ${name}`));
    setTimeout(() => {
      URL.revokeObjectURL(href);
      close();
    }, LINGER);
  } catch (error) {
    const why = `The export failed, and no file was saved: ${Failure.from(error).message}`;
    toast.classList.add("failed");
    fill(toast, h("p", { role: "alert" }, why), button("Close", close));
  }
}
