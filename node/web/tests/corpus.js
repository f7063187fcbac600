// The tests' corpora, as verticals with the columns word, lemma and tag.

/** Markup that would show, by running, if it were ever read as markup. */
export const MARKUP = "<script>window.ran=1</script><img/src=x/onerror=window.ran=1>";

/** Tokens that mean something to CQL, a shell, a regular expression or a key of several tokens. */
export const AWKWARD = ['"', "\\", "it's", "a.*", "25 000", "--help", "@sea", MARKUP];

const AUTHORS = ["Reed", 'O\'Hare "the Elder"', MARKUP];

/** Each word class, with its forms and their lemmas. */
const WORDS = {
  DT: ["the", "the", "a", "The/the", "every"],
  JJ: ["calm", "grey", "shallow", "green", "patient", "wandering"],
  NN: [
    "manatee",
    "manatees/manatee",
    "mangrove",
    "mangroves/mangrove",
    "river",
    "lagoon",
    "boatman",
  ],
  VB: ["grazes/graze", "grazed/graze", "follows/follow", "followed/follow", "watched/watch"],
  IN: ["near", "under", "beyond", "along"],
};

/**
 * The same numbers for the same seed, each below the bound that it is asked with.
 * @param {number} seed
 */
function numbers(seed) {
  return (/** @type {number} */ bound) => (seed = (seed * 48271) % 2147483647) % bound;
}

/**
 * @param {string} word A form, or a form and its lemma.
 * @param {string} tag
 */
function line(word, tag) {
  const [form = "", lemma = form] = word.split("/");
  return `${form}\t${lemma}\t${tag}`;
}

/**
 * Six made-up tales. Two share all their text types, one has no date, and some decades have no text.
 * @param {number} half 0 or 1.
 */
export function tales(half) {
  const next = numbers(7 + half);
  const pick = (/** @type {string[]} */ all) => all[next(all.length)] ?? "";
  const sentence = () => {
    /** @type {(keyof typeof WORDS)[]} */
    const tags = ["DT", "JJ", "NN", "VB", "IN", "DT", "NN"];
    const tokens = tags
      .filter((tag) => tag !== "JJ" || next(2))
      .map((tag) => line(pick(WORDS[tag]), tag));
    const odd = pick(AWKWARD);
    if (next(3) === 0) tokens.splice(next(tokens.length), 0, `${odd}\t${odd}\tSYM`);
    return ["<s>", ...tokens, "<g/>", ".\t.\tSENT", "</s>"];
  };
  const years = half
    ? ["1851-06-01", "1888", "1888", "1902", "1907", ""]
    : ["1801", "1809", "1823", "1850", "1859", "1860"];
  const escaped = (/** @type {string} */ text) => text.replaceAll('"', '\\"');
  return years
    .flatMap((year, at) => {
      const twin = year === "1888";
      const title = twin ? "Twins" : `${at ? "Tale" : MARKUP} ${half}.${at}`;
      const author = AUTHORS[twin ? 0 : at % AUTHORS.length] ?? "";
      const text = Array.from({ length: 25 + next(30) }, sentence).flat();
      return [
        `<doc title="${title}" author="${escaped(author)}" year="${year}">`,
        ...text,
        "</doc>",
      ];
    })
    .join("\n");
}

/** A few sentences about a sea cow, in Hebrew. */
export const HEBREW = `פרת הים שוחה לאט בנהר הרחב. הדייג ראה את פרת הים ליד הסירה שלו.
בבוקר אכלה פרת הים עשב ירוק, ובערב נחה במים החמים. הילדים חיכו על הגשר עד שפרת הים עלתה לנשום.`;
