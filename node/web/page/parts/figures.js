// A row of large figures, each with what it counts.

import { h } from "../core/dom.js";

/** @param {[figure: string, label: string][]} all */
export function figures(all) {
  const items = all.map(([figure, label]) => h("li", {}, h("strong", {}, figure), " ", label));
  return h("ul", { class: "figures" }, items);
}
