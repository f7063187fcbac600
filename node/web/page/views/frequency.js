// How often each form, neighbour or text type occurs among the hits.

/** @import { Answer, Counted } from "../../replies.js" */
/** @import { Question } from "../core/api.js" */
/** @import { Choice } from "../parts/controls.js" */
/** @import { Column } from "../parts/table.js" */
/** @import { Context, View } from "./view.js" */
import { optionsOf } from "../core/address.js";
import { ask, Failure } from "../core/api.js";
import { hits, narrowed, PAGE } from "../core/questions.js";
import { criterionName, isSample } from "../core/steps.js";
import { controls, criterionChoices } from "../parts/controls.js";
import { keyColumns, RATE, table } from "../parts/table.js";
import { askPage, paged } from "./view.js";

/** The longest list that the page orders by rate, for which it needs every row. */
const MOST_BY_RATE = 1000;

/** @param {Context} context */
function options({ state }) {
  return optionsOf(state, { by: "lc", at: "hit", and: "none", andAt: "hit", rank: "count" });
}

/** @type {View} */
export const frequency = {
  title: "Frequency",
  about: "hits",
  purpose: "how often each of its forms, neighbours and text types occurs",

  tools(context) {
    const { attributes, sides } = context.corpus;
    const chosen = options(context);
    const { select } = controls(chosen);
    const fields = criterionChoices(context.corpus);
    /** @type {(side: "L" | "R", name: string, distances: number[]) => Choice[]} */
    const side = (letter, name, distances) =>
      distances.map((it) => [`${letter}${it}`, `${it} ${name.toLowerCase()}`]);
    /** @type {Choice[]} */
    const places = [
      ...side("L", sides.left, [3, 2, 1]),
      ["hit", "the hit"],
      ...side("R", sides.right, [1, 2, 3]),
    ];
    return [
      select("by", "Count by", fields),
      attributes.includes(chosen.by) && select("at", "at", places),
      select("and", "and by", [["none", "nothing more"], ...fields]),
      attributes.includes(chosen.and) && select("andAt", "at", places),
    ];
  },

  async show(context) {
    const { state, corpus } = context;
    const { by, at, and, andAt, rank } = options(context);
    /** @type {(field: string, place: string) => string} */
    const criterion = (field, place) =>
      place !== "hit" && corpus.attributes.includes(field) ? `${field} ${place}` : field;
    const levels = [criterion(by, at), ...(and === "none" ? [] : [criterion(and, andAt)])];
    // That an author never uses a word is a finding, so such rows are listed too.
    const least = levels.every((level) => corpus.documentTypes.includes(level)) ? 0 : 1;
    /** @type {Question<"freq">} */
    const question = {
      command: "freq",
      parameters: { ...hits(state), by: levels, "min-count": least },
    };
    let answer = await askPage(context, question, { total: true });

    const rated = !isSample(state.steps);
    const based = rated && answer.rows[0]?.base !== undefined;
    const rankable = based && (answer.total ?? Infinity) <= MOST_BY_RATE;
    if (rankable && rank === "rate") answer = await byRate(context, question);

    /** @type {Column<Counted>[]} */
    const columns = [
      ...keyColumns(levels.map(criterionName)),
      {
        label: "Hits",
        number: (row) => row.count,
        bar: true,
        rank: rankable ? "count" : undefined,
      },
    ];
    if (based) {
      const hint = "Hits in a million tokens of this text type";
      columns.push(
        { ...RATE, hint, bar: true, rank: rankable ? "rate" : undefined },
        {
          label: "Tokens",
          hint: "The size of this text type",
          number: (row) => row.base,
          minor: true,
        },
      );
    } else {
      const share = (/** @type {Counted} */ row) => (100 * row.count) / (answer.hits || 1);
      columns.push(
        { label: "% of hits", number: share, real: true, minor: rated },
        ...(rated ? [RATE] : []),
      );
    }
    /** @param {Counted} row */
    const open = ({ key, count }) =>
      count
        ? narrowed(state, ...levels.map((level, at) => ["having", level, key[at] ?? ""]))
        : undefined;
    const list = table({ state, ...answer, columns, open, rank });
    return paged(state, question, answer, list, "The hits have no such values.");
  },
};

/**
 * @param {Context} context
 * @param {Question<"freq">} question
 */
async function byRate({ state, signal }, { command, parameters }) {
  const all = await ask(
    { command, parameters: { ...parameters, limit: MOST_BY_RATE, total: true } },
    signal,
  );
  if (all.more) throw new Failure({ kind: "limit", message: all.notes.join("; ") });
  const sorted = all.rows.toSorted((a, b) => (b.per_million ?? 0) - (a.per_million ?? 0));
  const [from, end] = [state.from, state.from + PAGE];
  return { ...all, from, more: end < sorted.length, rows: sorted.slice(from, end) };
}
