// Series over time. A period with no text breaks the line, since nothing is known of it.

/** @import { Mark, Plot } from "./frame.js" */
import { h, svg, value } from "../core/dom.js";
import { chart, markLink, slotLabels } from "./frame.js";

/**
 * @param {object} lines
 * @param {string} lines.title
 * @param {string[]} lines.periods
 * @param {{ name: string, detail: string, marks: Mark[] }[]} lines.series Each has a mark for every period.
 */
export function lineChart({ title, periods, series }) {
  /** @param {Plot} plot */
  const draw = (plot) => {
    const slot = plot.width / periods.length;
    const drawn = series.map(({ marks }, number) => {
      let path = "";
      const points = marks.flatMap((mark, at) => {
        if (mark.value === null) return [];
        const centre = { cx: (at + 0.5) * slot, cy: plot.y(mark.value) };
        path += `${marks[at - 1]?.value == null ? "M" : "L"}${centre.cx} ${centre.cy}`;
        const point = svg("circle", { class: "point", ...centre, r: slot < 12 ? 2 : 3.5 });
        return [
          markLink(
            mark,
            svg("circle", { ...centre, r: Math.max(5, Math.min(14, slot / 2)) }),
            point,
          ),
        ];
      });
      return svg(
        "g",
        { class: `series-${number}` },
        svg("path", { class: "curve", d: path }),
        points,
      );
    });
    return [...slotLabels(plot, periods), ...drawn];
  };
  const names = series.map(({ name, detail }, number) =>
    h("li", { class: `series-${number}` }, value(name), h("span", {}, detail)),
  );
  const marks = series.flatMap((it) => it.marks);
  return chart({ title, height: 320, marks, draw, legend: h("ul", { class: "legend" }, names) });
}
