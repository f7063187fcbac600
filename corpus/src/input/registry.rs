//! The registry files of Manatee and CWB. Nothing that one names is run, loaded or opened.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::Notes;
use super::open::{open, unreadable};
use crate::{Error, Result};

/// The most bytes in a registry.
const MAX_REGISTRY: u64 = 4 << 20;

/// What a registry says about reading its corpus.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Registry {
    pub columns: Vec<String>,
    pub structures: Vec<String>,
    pub nested: Vec<String>,
    pub separators: BTreeMap<String, String>,
    pub encoding: Option<String>,
    pub document: Option<String>,
    pub locale: Option<String>,
    pub default_attribute: Option<String>,
}

/// `KEY value`, with the block that follows it.
#[derive(Debug, Default)]
struct Entry {
    key: String,
    value: String,
    line: u64,
    block: Vec<Entry>,
}

impl Entry {
    fn all<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a Entry> {
        self.block.iter().filter(move |entry| entry.key == key)
    }

    /// The last value of a key in its block.
    fn get(&self, key: &str) -> Option<String> {
        self.all(key).last().map(|entry| entry.value.clone())
    }

    fn is_on(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value.starts_with(['y', 'Y', 't', 'T', '1']))
    }

    fn separator(&self) -> Option<String> {
        self.is_on("MULTIVALUE").then(|| self.get("MULTISEP").unwrap_or(",".into()))
    }
}

impl Registry {
    pub fn read(path: &Path, notes: &mut Notes) -> Result<Self> {
        let (file, mut bytes) = (path.display().to_string(), Vec::new());
        open(path)?
            .take(MAX_REGISTRY + 1)
            .read_to_end(&mut bytes)
            .map_err(|error| unreadable(&file, &error))?;
        let fault = |line, message: &str| Error::Input {
            file: file.clone(),
            line,
            message: message.into(),
        };
        if bytes.len() as u64 > MAX_REGISTRY {
            return Err(fault(None, "a registry cannot be larger than 4 MiB"));
        }
        // It may be in its corpus's encoding, but what matters in it is ASCII.
        let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n").replace('\r', "\n");
        let root = parse(&text).map_err(|(line, message)| fault(Some(line), message))?;
        let registry = Self::interpret(&root);
        if registry.columns.is_empty() {
            return Err(fault(
                None,
                "it names no ATTRIBUTE, so it is not a Manatee or CWB registry",
            ));
        }
        note_unused(&root, &mut |message, line| notes.add(message, &file, Some(line)));
        Ok(registry)
    }

    fn interpret(root: &Entry) -> Self {
        let mut registry = Self {
            encoding: root.get("ENCODING").or(root.get("CHARSET")),
            document: root.get("DOCSTRUCTURE"),
            locale: root.get("LOCALE").or(root.get("DEFAULTLOCALE")),
            default_attribute: root.get("DEFAULTATTR"),
            ..Self::default()
        };
        for attribute in root.all("ATTRIBUTE").filter(|it| it.get("DYNAMIC").is_none()) {
            registry.columns.push(attribute.value.clone());
            registry
                .separators
                .extend(attribute.separator().map(|it| (attribute.value.clone(), it)));
        }
        let is_cwb = root.get("HOME").is_some();
        for structure in root.all("STRUCTURE") {
            let name = &structure.value;
            // CWB declares the levels of a nested `np` as `np1`, `np2` and so on.
            let outer = name
                .strip_suffix('1')
                .filter(|outer| is_cwb && registry.structures.iter().any(|it| it == outer));
            registry
                .nested
                .extend(outer.or(structure.is_on("NESTED").then_some(name)).map(String::from));
            registry.structures.push(name.clone());
            let separators = structure
                .all("ATTRIBUTE")
                .filter_map(|it| Some((format!("{name}.{}", it.value), it.separator()?)));
            registry.separators.extend(separators);
        }
        registry
    }
}

/// Notes the settings that a user might expect to take effect.
fn note_unused(parent: &Entry, note: &mut impl FnMut(&str, u64)) {
    for entry in &parent.block {
        let (key, value) = (&entry.key, &entry.value);
        let derived = ["lc", "lemma_lc"].contains(&parent.value.as_str());
        match key.as_str() {
            "VERTICAL" if value.starts_with('|') => {
                note("the command in VERTICAL is not run", entry.line)
            }
            "DYNAMIC" if !derived => {
                note("a DYNAMIC attribute other than lc and lemma_lc is left out", entry.line)
            }
            "DEFAULTVALUE" => {
                note("DEFAULTVALUE is not applied: a missing value is empty", entry.line)
            }
            "MAXCONTEXT" | "MAXDETAIL" | "MAXKWIC" | "HARDCUT" | "SUBCDEF" | "ALIGNED"
            | "VIRTUAL" => {
                note(&format!("{key} is not applied"), entry.line);
            }
            _ => {}
        }
        note_unused(entry, note);
    }
}

/// A CWB property, a comment, a quoted value, a bare word, or any other one character.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"##::|#.*|"(?:[^"\\]|\\[\s\S])*"|'[^']*'|[^\s{}"'\#][^\s{}]*|\n|\S"#)
        .expect("the pattern is valid")
});

fn parse(text: &str) -> Result<Entry, (u64, &'static str)> {
    let (mut outer, mut current) = (Vec::new(), Entry::default());
    // How many words of the current entry have been read.
    let (mut line, mut words) = (1, 0);
    for word in WORD.find_iter(text).map(|found| found.as_str()) {
        match word {
            "\"" | "'" => return Err((line, "a quote is not closed")),
            "{" if outer.len() >= 4 => return Err((line, "blocks are nested too deeply")),
            "{" => {
                let opener = current.block.pop().ok_or((line, "no key stands before this {"))?;
                outer.push(std::mem::replace(&mut current, opener));
                words = 0;
            }
            "}" => {
                let parent = outer.pop().ok_or((line, "no { stands before this }"))?;
                let closed = std::mem::replace(&mut current, parent);
                current.block.push(closed);
                words = 0;
            }
            "\n" => words = 0,
            "=" => {}
            _ if word.starts_with('#') => {}
            _ => {
                match (words, current.block.last_mut()) {
                    (0, _) => current.block.push(Entry {
                        key: word.to_uppercase(),
                        line,
                        ..Entry::default()
                    }),
                    (1, Some(entry)) => entry.value = unquote(word),
                    _ => {}
                }
                words += 1;
            }
        }
        line += word.matches('\n').count() as u64;
    }
    if outer.is_empty() { Ok(current) } else { Err((current.line, "this block is not closed")) }
}

fn unquote(word: &str) -> String {
    if word.starts_with(['"', '\'']) {
        word[1..word.len() - 1].replace("\\\"", "\"")
    } else {
        word.into()
    }
}
