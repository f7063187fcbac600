// The hits over time.

/** @import { Counted } from "../../replies.js" */
/** @import { Mark } from "../charts/frame.js" */
/** @import { State } from "../core/address.js" */
/** @import { Question } from "../core/api.js" */
/** @import { Choice } from "../parts/controls.js" */
/** @import { Column } from "../parts/table.js" */
/** @import { Context, View } from "./view.js" */
import { barChart } from "../charts/bars.js";
import { slotLabels } from "../charts/frame.js";
import { lineChart } from "../charts/lines.js";
import { optionsOf } from "../core/address.js";
import { ask } from "../core/api.js";
import { h, value } from "../core/dom.js";
import { counted, decimal, whole } from "../core/format.js";
import { hits, narrowed, scope } from "../core/questions.js";
import { isSample, periodName } from "../core/steps.js";
import { controls, fieldChoices } from "../parts/controls.js";
import { message, noHits } from "../parts/states.js";
import { RATE, table } from "../parts/table.js";

/** As many series as there are colours that can be told apart. */
const MOST_SERIES = 6;

/** About as many periods as are shown unless the reader says otherwise. */
const PERIODS = 40;

const STEPS = [1, 2, 5, 10, 20, 25, 50, 100];

/** @type {Record<string, { label: string, title: string, of: (row: Counted) => number | null | undefined }>} */
const MEASURES = {
  rate: { label: "per million", title: "Hits per million tokens", of: (row) => row.per_million },
  count: { label: "hits", title: "Hits", of: (row) => row.count },
  docf: { label: "documents", title: "Documents with a hit", of: (row) => row.docf },
  types: {
    label: "types",
    title: "Distinct words; more text has more of them",
    of: (row) => row.types,
  },
  hapaxes: {
    label: "hapaxes",
    title: "Words seen once in a period; more text has more of them",
    of: (row) => row.hapaxes,
  },
};

/** @typedef {{ name: string, rows: Counted[], hits: State }} Series */

/** @param {Context} context */
function options({ state, corpus }) {
  const defaults = {
    by: corpus.date ?? "none",
    step: "auto",
    split: "none",
    versus: "",
    measure: "rate",
    types: "lc",
  };
  const chosen = optionsOf(state, defaults);
  return chosen.measure === "rate" && isSample(state.steps)
    ? { ...chosen, measure: "count" }
    : chosen;
}

/** @param {string} measure */
const countsTypes = (measure) => measure === "types" || measure === "hapaxes";

/** @type {View} */
export const trend = {
  title: "Trend",
  about: "hits",
  purpose: "how its use changes over the years",

  tools(context) {
    const { attributes, textTypes } = context.corpus;
    const chosen = options(context);
    const { select, text } = controls(chosen);
    /** @type {Choice[]} */
    const steps = STEPS.map((years) => [String(years), counted(years, "year")]);
    /** @type {Choice[]} */
    const undated = chosen.by === "none" ? [["none", "choose…"]] : [];
    const splits = [
      ...fieldChoices(attributes, "Attributes"),
      ...fieldChoices(textTypes, "Text types"),
    ];
    return [
      select("by", "Date", [...undated, ...fieldChoices(textTypes)]),
      select("step", "Period", [["auto", "to fit"], ...steps]),
      select(
        "measure",
        "Plot",
        Object.entries(MEASURES).map(([name, { label }]) => [name, label]),
      ),
      countsTypes(chosen.measure) && select("types", "of", fieldChoices(attributes)),
      text("versus", "Compare with", "another search"),
      !chosen.versus && select("split", "Split by", [["none", "nothing"], ...splits]),
    ];
  },

  async show(context) {
    const { state, signal } = context;
    const { by, split, versus, measure, types, ...chosen } = options(context);
    if (by === "none") {
      return {
        content: [
          message(
            "Which text type holds the date?",
            "The documents have no year or date by that name. If another text type holds one, choose it above.",
          ),
        ],
      };
    }
    const step = chosen.step === "auto" ? await fittingStep(context, by) : chosen.step;
    const common = { by, step, types: countsTypes(measure) && types };
    const splitting = split !== "none" && !versus;
    const top = splitting
      ? await ask(
          { command: "freq", parameters: { ...hits(state), by: [split], limit: MOST_SERIES } },
          signal,
        )
      : undefined;
    const keys = top?.rows.map(({ key }) => key[0] ?? "");

    const searches = (versus ? [state.query, versus] : [state.query]).map((query) => ({
      ...state,
      query,
    }));
    /** @type {(Question<"trend"> & { label: string })[]} */
    const exports = searches.map((it) => ({
      command: "trend",
      parameters: { ...hits(it), ...common, split: splitting && split },
      label: versus && it.query,
    }));
    const answers = await Promise.all(
      exports.map(({ command, parameters }) =>
        ask({ command, parameters: { ...parameters, only: keys, limit: "all" } }, signal),
      ),
    );
    const answer = answers.find((it) => !it.complete) ?? answers[0];
    if (!answer || answers.every((it) => it.hits === 0))
      return { answer, content: [noHits(state)] };

    /** @type {Series[]} */
    const series =
      keys?.map((name) => ({
        name,
        rows: answer.rows.filter(({ key }) => key[1] === name),
        hits: narrowed(state, ["having", split, name]),
      })) ??
      searches.map((it, at) => ({ name: it.query, rows: answers[at]?.rows ?? [], hits: it }));
    const rest =
      top?.more &&
      h(
        "p",
        { class: "caption" },
        `These are the ${MOST_SERIES} with most hits. The export has all.`,
      );
    const shape = {
      by,
      step,
      measure,
      sharedText: !(splitting && context.corpus.textTypes.includes(split)),
    };
    const summary = { ...answer, hits: answers[0]?.hits };
    return {
      answer: summary,
      exports,
      content: [...charts(series, shape), rest, periods(state, series, shape)],
    };
  },
};

/**
 * The years of a period with which the dates fill a chart. A rough reading of them will do.
 * @param {Context} context
 * @param {string} by
 */
async function fittingStep({ state, signal }, by) {
  const { rows } = await ask(
    { command: "words", parameters: { ...scope(state), attr: [by], limit: 200 } },
    signal,
  );
  const years = rows.flatMap(({ key }) => /[12]\d{3}/.exec(key[0] ?? "")?.map(Number) ?? []);
  const span = Math.max(...years) - Math.min(...years);
  return String(STEPS.find((step) => span / step <= PERIODS) ?? STEPS.at(-1));
}

/** @typedef {{ by: string, step: string, measure: string, sharedText: boolean }} Shape */

/** @type {(series: Series, row: Counted, shape: Shape) => State | undefined} */
function linesOf(series, { key: [first = ""], count }, { by, step }) {
  return count ? narrowed(series.hits, ["period", by, step, first]) : undefined;
}

/**
 * The series, and under them how much text each period's figure rests on.
 * @param {Series[]} series
 * @param {Shape} shape
 */
function charts(series, shape) {
  const { title = "", of = () => null } = MEASURES[shape.measure] ?? {};
  const dated = (/** @type {Counted[]} */ rows) => rows.filter(({ key }) => key[0] !== "");
  const name = (/** @type {Counted} */ { key }) => periodName(key[0] ?? "", shape.step);
  /** @type {(it: Series, row: Counted) => Mark} */
  const mark = (it, row) => ({
    value: row.base ? (of(row) ?? null) : null,
    label: `${name(row)}: ${(shape.measure === "rate" ? decimal : whole)(of(row))} ${MEASURES[shape.measure]?.label ?? ""}\n${counted(row.count, "hit")} of ${it.name}, in ${counted(row.base ?? 0, "token")}`,
    lines: linesOf(it, row, shape),
  });
  const rows = dated(series[0]?.rows ?? []);
  const periods = rows.map(({ key }) => key[0] ?? "");
  const lines = series.map((it) => ({
    name: it.name,
    detail: counted(
      it.rows.reduce((sum, row) => sum + row.count, 0),
      "hit",
    ),
    marks: dated(it.rows).map((row) => mark(it, row)),
  }));
  const sizes = rows.map((row) => ({
    value: row.base ?? 0,
    label: `${name(row)}: ${counted(row.base ?? 0, "token")}`,
    lines: undefined,
  }));
  const text = barChart({
    title: "Tokens of text in each period",
    height: 96,
    marks: sizes,
    axis: (plot) => slotLabels(plot, periods),
  });
  text.classList.add("subdued");
  return [lineChart({ title, periods, series: lines }), shape.sharedText && text];
}

/**
 * @param {State} state
 * @param {Series[]} series
 * @param {Shape} shape
 */
function periods(state, series, shape) {
  /** @typedef {Counted & { series: Series }} Row */
  const rows = (series[0]?.rows ?? []).flatMap((_, at) =>
    series.flatMap((it) => (it.rows[at]?.base ? [{ ...it.rows[at], series: it }] : [])),
  );
  /** @type {(measure: string, column: Column<Row>) => Column<Row>} */
  const plotted = (measure, column) => ({
    ...column,
    bar: measure === shape.measure,
    minor: measure !== shape.measure && measure !== "count",
  });
  /** @type {(Column<Row> | false)[]} */
  const columns = [
    { label: "Period", text: ({ key }) => periodName(key[0] ?? "", shape.step) },
    series.length > 1 && {
      label: "Series",
      text: (row) =>
        h("span", { class: `swatch series-${series.indexOf(row.series)}` }, value(row.series.name)),
    },
    plotted("count", { label: "Hits", number: (row) => row.count }),
    !isSample(state.steps) && plotted("rate", RATE),
    countsTypes(shape.measure) && plotted("types", { label: "Types", number: (row) => row.types }),
    countsTypes(shape.measure) &&
      plotted("hapaxes", { label: "Hapaxes", number: (row) => row.hapaxes }),
    plotted("docf", { label: "Documents", hint: "Those with a hit", number: (row) => row.docf }),
    { label: "Tokens", hint: "The text of this period", number: (row) => row.base, minor: true },
  ];
  return table({
    state,
    rows,
    columns: columns.filter((it) => it !== false),
    open: (row) => linesOf(row.series, row, shape),
  });
}
