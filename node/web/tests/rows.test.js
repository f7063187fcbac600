// In every list a row opens exactly its lines, shows markup as text, and is exported.

import assert from "node:assert/strict";
import { test } from "node:test";
import { AWKWARD, MARKUP } from "./corpus.js";
import { twoNodes } from "./nodes.js";
import { number, Reader } from "./reader.js";

const { near } = await twoNodes();

const SYMBOLS = '[tag="SYM"]';
const REED = '<doc author="Reed"/>';

/** Each list's address, and whether its first page has the markup. */
const LISTS = /** @type {[string, Record<string, string>, boolean?][]} */ ([
  ["forms", { view: "frequency", q: SYMBOLS }, true],
  [
    "two levels",
    { view: "frequency", q: "river", "frequency.at": "R2", "frequency.and": "doc.author" },
    true,
  ],
  [
    "text types by rate",
    { view: "frequency", q: "river", "frequency.by": "doc.title", "frequency.rank": "rate" },
    true,
  ],
  ["a sample's forms", { view: "frequency", q: "man*", step: '["sample","30","1"]' }],
  [
    "collocates",
    { view: "collocations", q: "manatee", "collocations.only": "sym", "collocations.count": "1" },
    true,
  ],
  [
    "collocates on one side",
    {
      view: "collocations",
      q: "the *",
      in: REED,
      "collocations.left": "0",
      "collocations.attr": "lemma,tag",
    },
  ],
  ["a hit as its own collocate", { view: "collocations", q: "the", "collocations.only": "DT" }],
  ["periods", { view: "trend", q: "river", "trend.step": "10" }],
  [
    "a split trend",
    { view: "trend", q: SYMBOLS, "trend.step": "100", "trend.split": "doc.author" },
    true,
  ],
  [
    "types by date",
    { view: "trend", q: "river", "trend.split": "doc.year", "trend.plot": "types" },
  ],
  ["two trends", { view: "trend", q: "river", "trend.step": "50", "trend.versus": "lagoon" }],
  ["stretches", { view: "dispersion", q: "boatman", in: REED, "dispersion.bins": "20" }],
  ["documents", { view: "documents", q: "river" }, true],
  ["empty hits by document", { view: "documents", q: "</s>" }],
  ["words", { view: "words", "words.pattern": '".*[^a-z].*"' }, true],
  ["n-grams", { view: "ngrams", in: REED, "ngrams.n": "2" }],
  [
    "n-grams of several lengths",
    { view: "ngrams", "ngrams.n": "2..4", "ngrams.punctuation": "yes" },
  ],
  ["keywords", { view: "keywords", in: REED }, true],
  ["key phrases", { view: "keywords", in: REED, "keywords.n": "2" }],
]);

/** The most rows of a list that are opened, beside those with awkward tokens. */
const OPENED = 3;

/**
 * @param {Reader} reader
 * @param {Record<string, string>} state
 * @param {boolean} hasMarkup
 */
async function openRows(reader, state, hasMarkup = false) {
  const { page } = reader;
  await reader.visit(state);
  const rows = page.locator("tbody tr:has([data-row])");
  const texts = await rows.allInnerTexts();
  assert.ok(texts.length > 1, await page.locator("#content").innerText());
  if (hasMarkup) assert.ok(texts.some((text) => text.includes(MARKUP)));

  const odd = [...AWKWARD, "Twins", "undated", "(empty)"].map((it) =>
    texts.findIndex((text) => text.includes(it)),
  );
  for (const at of new Set([...texts.slice(0, OPENED).keys(), ...odd.filter((it) => it >= 0)])) {
    const cell = rows.nth(at).locator(".number").first();
    const count = number(await cell.textContent());
    await cell.click();
    await reader.settled();
    assert.equal(await reader.hits(), count, texts[at]);
    assert.equal(await page.locator(".line").count(), Math.min(count, 50));
    await reader.back();
  }

  // A collocate's sides and a keyword's reference are figures with lines of their own.
  for (const link of (await page.locator("tbody .aside").all()).slice(0, OPENED)) {
    const count = number(await link.textContent());
    await link.click();
    await reader.settled();
    assert.equal(await reader.hits(), count);
    await reader.back();
  }
}

test("a row opens exactly its lines", async (t) => {
  const reader = await Reader.open(t, near.address);
  for (const [name, ...list] of LISTS) await t.test(name, () => openRows(reader, ...list));
});

test("a point or a bar of a chart opens its lines", async (t) => {
  const reader = await Reader.open(t, near.address);
  for (const view of ["trend", "dispersion"]) {
    await reader.visit({ view, q: "river" });
    const mark = reader.page.locator(".mark[href]").nth(2);
    await mark.hover();
    const count = number(/\d+ hits?/.exec((await reader.texts(".readout"))[0] ?? "")?.[0] ?? "");
    await mark.click();
    await reader.settled();
    assert.equal(await reader.hits(), count);
  }
});

test("every list is exported whole", async (t) => {
  const reader = await Reader.open(t, near.address);
  const lists = {
    frequency: ["freq", "tales", "the *"],
    collocations: ["colloc", "tales", "the *"],
    trend: ["trend", "tales", "the *", "--step", "1"],
    dispersion: ["freq", "tales", "the *", "--by", "position"],
    documents: ["docs", "tales", "the *"],
    words: ["words", "tales"],
    ngrams: ["ngrams", "tales", "--min-count", "2"],
    keywords: ["keywords", "tales"],
  };
  for (const [view, command] of Object.entries(lists)) {
    await reader.visit({
      view,
      q: "the *",
      in: REED,
      "trend.step": "1",
      "ngrams.punctuation": "yes",
      "keywords.punctuation": "yes",
    });
    const { rows } = /** @type {{ rows: unknown[] }} */ (
      await near.run(...command, "--in", REED, "--limit", "all")
    );
    const lines = (await reader.export("JSON Lines")).trimEnd().split("\n");
    assert.deepEqual(JSON.parse(`[${lines.join()}]`), rows, view);
  }
});

test("markup is text in lines, passages, completions, steps, text types and the mesh", async (t) => {
  const reader = await Reader.open(t, near.address);
  const { page } = reader;
  const shows = (/** @type {string} */ selector) =>
    page.locator(selector).filter({ hasText: MARKUP }).first().waitFor();
  await reader.visit({ q: '"<script.*"', step: JSON.stringify(["having", "word", MARKUP]) });
  await Promise.all([".node", ".ref", ".chip"].map(shows));
  await page.locator(".line").first().click();
  await Promise.all([".prose", ".facts"].map(shows));
  await page.fill("#query", '[word="<');
  await shows("#completions");
  await page.click("#subcorpus");
  await shows(".values");
  await reader.press("Escape");
  await reader.visit({ view: "ngrams", "ngrams.n": "2", in: '[]? "<script.*" []?' });
  await shows("tbody");
  await reader.search(`[${MARKUP}`);
  await shows(".fault");
  await reader.click("Mesh");
  await shows(".mesh");
  assert.equal(await page.locator("body script, main img, aside img, dialog img").count(), 0);
});

test("no view is wider than a phone", async (t) => {
  const reader = await Reader.open(t, near.address, { viewport: { width: 360, height: 740 } });
  for (const state of [{}, { q: "man*" }, { view: "mesh" }, ...LISTS.map(([, state]) => state)]) {
    await reader.visit(state);
    const spare = await reader.page.evaluate(
      () => innerWidth - document.documentElement.scrollWidth,
    );
    assert.ok(spare >= 0, JSON.stringify(state));
  }
});
