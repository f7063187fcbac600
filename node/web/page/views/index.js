// The views, by their names in the address.

/** @import { View } from "./view.js" */
import { collocations } from "./collocations.js";
import { concordance } from "./concordance.js";
import { dispersion } from "./dispersion.js";
import { documents } from "./documents.js";
import { frequency } from "./frequency.js";
import { keywords } from "./keywords.js";
import { mesh } from "./mesh.js";
import { ngrams } from "./ngrams.js";
import { trend } from "./trend.js";
import { words } from "./words.js";

/** @type {Record<string, View>} */
export const TABS = {
  concordance,
  frequency,
  collocations,
  trend,
  dispersion,
  documents,
  words,
  ngrams,
  keywords,
};

const VIEWS = new Map(Object.entries({ ...TABS, mesh }));

/** @param {string} name */
export function viewNamed(name) {
  return VIEWS.get(name) ?? concordance;
}
