// The words and phrases that set one text apart from another.

/** @import { Keyword } from "../../replies.js" */
/** @import { State } from "../core/address.js" */
/** @import { Question } from "../core/api.js" */
/** @import { Choice } from "../parts/controls.js" */
/** @import { Column } from "../parts/table.js" */
/** @import { Context, View } from "./view.js" */
import { current, go, optionsOf, withOptions } from "../core/address.js";
import { Corpus, nameOf, versioned } from "../core/corpus.js";
import { isCql } from "../core/cql.js";
import { byId, h } from "../core/dom.js";
import { linesOfRuns, scope } from "../core/questions.js";
import { subcorpusName } from "../core/text-types.js";
import { controls, entered, field, fieldChoices, PUNCTUATION, select } from "../parts/controls.js";
import { button, message } from "../parts/states.js";
import { chooseSubcorpus } from "../parts/subcorpus.js";
import { keyColumns, RATE, table } from "../parts/table.js";
import { askPage, paged } from "./view.js";

/** @type {["score" | "ll" | "log_ratio", string, string][]} */
const SCORES = [
  ["score", "Keyness", "The ratio of the two rates, after the smoothing is added to both"],
  ["ll", "Log-likelihood", "How sure it is that the difference is no accident"],
  ["log_ratio", "Log ratio", "How many times the rate doubles"],
];

/** @param {State} state */
function options(state) {
  const reference = { against: "", againstIn: "" };
  return optionsOf(state, {
    ...reference,
    n: "1",
    attr: "lc",
    documents: "1",
    smoothing: "1",
    punctuation: "no",
    rank: "score",
  });
}

/**
 * The reference as a subcorpus, unless no query stands for it: what a saved one leaves, say.
 * @param {State} state
 */
function referenceQuery(state) {
  const { against, againstIn } = options(state);
  if (against || againstIn) return againstIn;
  return isCql(state.subcorpus) ? `!(${state.subcorpus})` : undefined;
}

/** @param {Context} context */
function referenceControl({ state, corpus, corpora }) {
  const { against, againstIn } = options(state);
  const others = corpora.filter((it) => it.corpus !== nameOf(state.corpus));
  /** @type {Choice[]} */
  const choices = [
    ["", "the rest of the corpus"],
    ["choose", "another subcorpus…"],
  ];
  if (againstIn) choices.push(["subcorpus", subcorpusName(againstIn)]);
  choices.push(
    ...others.map((it) => /** @type {Choice} */ ([versioned(it), it.corpus, "Corpora"])),
  );
  const chosen = againstIn ? "subcorpus" : against;
  /** @type {(against: string, againstIn: string) => void} */
  const compare = (against, againstIn) => go(withOptions(current(), { against, againstIn }));
  const onchange = (/** @type {Event} */ event) => {
    if (entered(event) !== "choose") {
      compare(entered(event), "");
      return;
    }
    list.value = chosen;
    const done = (/** @type {string} */ query) => compare("", query);
    chooseSubcorpus({ corpus, title: "Compare with", query: againstIn, canSave: false, done });
  };
  const list = select(
    { id: "option-against", "data-corpus": corpus.id, onchange },
    choices,
    chosen,
  );
  return field("Against", list);
}

/** @type {View} */
export const keywords = {
  title: "Keywords",
  about: "corpus",

  tools(context) {
    const { segments, select, number } = controls(options(context.state));
    return [
      referenceControl(context),
      segments(
        "n",
        "Tokens",
        ["1", "2", "3", "4", "2..4"].map((it) => [it, it.replace("..", "–")]),
      ),
      select("attr", "List", fieldChoices(context.corpus.attributes)),
      select("smoothing", "Favour", [
        ["0.1", "the rarest"],
        ["1", "rare words"],
        ["10", "middling words"],
        ["100", "common words"],
      ]),
      select("punctuation", "Punctuation", PUNCTUATION),
      number("documents", "Min. documents"),
    ];
  },

  async show(context) {
    const { state, signal } = context;
    const { against, againstIn, n, attr, documents, smoothing, punctuation, rank } = options(state);
    if (!state.subcorpus && !against && !againstIn) {
      const choose = button("Choose a subcorpus", () => byId("subcorpus", HTMLElement).click(), {
        primary: true,
      });
      const why = [
        "Keywords set one text apart from another. Choose an author or a period to compare with the rest, or another corpus under ",
        h("i", {}, "Against"),
        ".",
      ];
      return { content: [message("What should be compared?", why, choose)] };
    }
    /** @type {Question<"keywords">} */
    const question = {
      command: "keywords",
      parameters: {
        ...scope(state),
        against,
        "against-in": againstIn,
        "no-punctuation": punctuation === "no",
        n,
        attr: [attr],
        "min-docf": documents,
        smoothing,
        rank,
      },
    };
    const rest = referenceQuery(state);
    const reference = {
      ...state,
      subcorpus: rest ?? "",
      ...(against && { corpus: against, options: {} }),
    };
    const other = async () => (against ? Corpus.load(against, signal) : context.corpus);
    const [answer, lines, referenceLines] = await Promise.all([
      askPage(context, question),
      linesOfRuns(context, attr, n),
      other().then((corpus) => linesOfRuns({ state: reference, corpus, signal }, attr, n)),
    ]);

    /** @type {Column<Keyword>[]} */
    const columns = [
      ...keyColumns([n === "1" ? "keyword" : "key phrase"]),
      { label: "Frequency", number: (row) => row.count, rank: "count", bar: rank === "count" },
      { ...RATE, minor: true },
      {
        label: "In reference",
        number: (row) => row.reference_count,
        open: (row) =>
          rest !== undefined && row.reference_count
            ? referenceLines(reference, row.key[0] ?? "")
            : undefined,
        minor: true,
      },
      {
        ...RATE,
        hint: "Occurrences in a million tokens of the reference",
        number: (row) => row.reference_per_million,
        minor: true,
      },
      ...SCORES.map(([score, label, hint]) => {
        const number = (/** @type {Keyword} */ row) => row[score];
        return { label, hint, number, real: true, rank: score, bar: rank === score, minor: true };
      }),
    ];
    const list = table({
      state,
      ...answer,
      columns,
      rank,
      open: ({ key }) => lines(state, key[0] ?? ""),
    });
    return paged(state, question, answer, list, "Nothing is in so many documents.");
  },
};
