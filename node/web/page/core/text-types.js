// A choice among the values of text types, and the subcorpus query that stands for it.

import { quoted } from "./cql.js";
import { fieldName } from "./format.js";

/** @typedef {{ values: string[], least: string, most: string }} Pick */
/** @typedef {Map<string, Pick>} Picks By text type, such as `doc.year`. */

/** @returns {Picks} */
export function noPicks() {
  return new Map();
}

/**
 * @param {Picks} picks
 * @param {string} type
 */
export function pickOf(picks, type) {
  const pick = picks.get(type) ?? { values: [], least: "", most: "" };
  picks.set(type, pick);
  return pick;
}

/**
 * Any of a type's values will do, and every type must agree.
 * @param {Picks} picks
 */
export function writePicks(picks) {
  /** @type {Map<string, string[]>} */
  const structures = new Map();
  for (const [type, { values, least, most }] of picks) {
    const [structure = "", name = ""] = type.split(/\.(.*)/);
    const any = values.map((it) => `${name}==${quoted(it)}`).join(" | ");
    const tests = [
      values.length > 1 ? `(${any})` : any,
      least && `${name}>=${quoted(least)}`,
      most && `${name}<=${quoted(most)}`,
    ].filter(Boolean);
    if (tests.length) structures.set(structure, [...(structures.get(structure) ?? []), ...tests]);
  }
  const tags = [...structures].map(([name, tests]) => `<${name} ${tests.join(" & ")}/>`);
  // Tokens, since either of two structures may be the one that lies inside the other.
  return (tags.length > 1 ? ["[]", ...tags] : tags).join(" within ");
}

const PIECE = /<([^\s<>="]+) |([^\s(=<>]+)(==|>=|<=)"((?:[^"\\]|\\.)*)"/gsu;

/**
 * The choice behind a query, if `writePicks` wrote it.
 * @param {string} query
 */
export function readPicks(query) {
  const picks = noPicks();
  let structure = "";
  for (const [, opened, name = "", test, written = ""] of query.matchAll(PIECE)) {
    if (opened) {
      structure = opened;
      continue;
    }
    const [pick, text] = [pickOf(picks, `${structure}.${name}`), written.replace(/\\(.)/gs, "$1")];
    if (test === "==") pick.values.push(text);
    else pick[test === ">=" ? "least" : "most"] = text;
  }
  return writePicks(picks) === query ? picks : null;
}

/**
 * A subcorpus in few words.
 * @param {string} query
 */
export function subcorpusName(query) {
  const picks = readPicks(query);
  if (!picks) return query;
  const names = [...picks].map(([type, { values, least, most }]) => {
    const range =
      least && most ? `${least}–${most}` : least ? `from ${least}` : most && `up to ${most}`;
    const listed =
      values.length > 2
        ? `${values.length} values`
        : values.map((it) => it || "(empty)").join(" or ");
    return `${fieldName(type)}: ${[listed, range].filter(Boolean).join(", ")}`;
  });
  return names.join("; ");
}
