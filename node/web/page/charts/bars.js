// Upright bars in equal slots.

/** @import { Mark, Plot } from "./frame.js" */
import { svg } from "../core/dom.js";
import { chart, markLink } from "./frame.js";

/**
 * @param {object} bars
 * @param {string} bars.title
 * @param {number} bars.height
 * @param {Mark[]} bars.marks
 * @param {(plot: Plot) => SVGElement[]} bars.axis What stands under and over the bars.
 */
export function barChart({ title, height, marks, axis }) {
  /** @param {Plot} plot */
  const draw = (plot) => {
    const slot = plot.width / marks.length;
    const gap = slot > 4 ? Math.max(1, slot * 0.14) : 0;
    const bars = marks.map((mark, at) => {
      const top = mark.value ? Math.min(plot.y(mark.value), plot.height - 1) : plot.height;
      return markLink(
        mark,
        svg("rect", { x: at * slot, width: slot, y: 0, height: plot.height }),
        svg("rect", {
          class: "column",
          x: at * slot + gap / 2,
          width: slot - gap,
          y: top,
          height: plot.height - top,
        }),
      );
    });
    return [...bars, ...axis(plot)];
  };
  return chart({ title, height, marks, draw });
}
