//! Notes on an answer that is right, but may not be what the user had in mind.

use sirenia_corpus::question::{Operation, Words};
use sirenia_corpus::{Head, Schema};

use super::answer::Asked;
use super::ask::selection;
use super::query::quoted;

impl Asked<'_> {
    /// What the user should hear about this answer, if anything.
    pub fn hint(&self, head: &Head) -> Option<String> {
        if head.tokens == 0 && self.question.subcorpus.is_some() && head.missing.is_empty() {
            return Some("the subcorpus is empty; `words --attr STRUCT.ATTR` lists the values that --in can test".into());
        }
        match &self.question.operation {
            Operation::Text(text) if text.vertical => {
                reading_options(&self.corpora.focus.engine().corpus.shape.schema)
            }
            Operation::Trend(..) if head.unplaced.is_some() => head.unplaced.clone(),
            Operation::Words(words) if head.total == Some(0) => no_words(words, head),
            other => {
                let simple =
                    selection(other).filter(|_| head.cql.is_some() && head.hits == Some(0))?;
                looks_like_regex(&simple.query).then(|| {
                    "a simple search has only the wildcards * and ?; a regular expression stands in double quotes".into()
                })
            }
        }
    }
}

fn looks_like_regex(text: &str) -> bool {
    [".*", ".+", "[", "\\"].iter().any(|sign| text.contains(sign))
}

fn no_words(words: &Words, head: &Head) -> Option<String> {
    let pattern = words.pattern.as_deref()?;
    if !words.regex {
        return looks_like_regex(pattern).then(|| {
            "a pattern has only the wildcards * and ?; for a regular expression add --regex".into()
        });
    }
    let lower = head.levels.first().filter(|name| ["lc", "lemma_lc"].contains(&name.as_str()))?;
    (!words.ignore_case && pattern.contains(char::is_uppercase))
        .then(|| format!("{lower} is in lower case; to find capitals use --attr word"))
}

/// The options of `add` that give back what a vertical cannot say about itself.
fn reading_options(schema: &Schema) -> Option<String> {
    let mut options = Vec::new();
    let mut put = |name, value: &str| options.push(format!("--{name} {}", quoted(value)));
    if schema.columns != ["word"] {
        put("attrs", &schema.columns.join(","));
    }
    schema.separators.iter().for_each(|(name, sign)| put("multi", &format!("{name}={sign}")));
    schema.document.iter().filter(|it| *it != "doc").for_each(|it| put("doc-structure", it));
    schema.locale.iter().for_each(|tag| put("locale", tag));
    (!options.is_empty()).then(|| format!("add reads this back with {}", options.join(" ")))
}
