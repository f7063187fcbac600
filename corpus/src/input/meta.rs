//! A table of metadata, joined to the documents.

use std::collections::HashMap;
use std::path::Path;

use super::table::{self, FIRST_ROWS, Row};
use super::writer::spellable;
use super::{Block, File, MAX_NAME, MAX_NAMES, Notes, Options, TagKind};
use crate::{Error, Result, nfc};

/// The names of a column that tells which document a row is about, the likeliest first.
const KEYS: [&str; 9] =
    ["id", "doc_id", "docid", "text_id", "file", "filename", "file_name", "doc_file", "path"];
/// How many of the rows or documents that match nothing are named.
const LISTED: usize = 10;

/// The table, and what has matched so far.
#[derive(Debug)]
pub struct Meta {
    file: String,
    /// The name of the document structure.
    structure: String,
    /// The attribute of each column. A column with no heading holds nothing.
    names: Vec<String>,
    rows: Vec<(Row, bool)>,
    /// The columns that may name a document, each with the row of each of its values.
    keys: Vec<(usize, HashMap<String, Found>)>,
    /// The same, with their values as [`loose`] makes them.
    loose_keys: Vec<(usize, HashMap<String, Found>)>,
    /// The names of the first documents that have no row, and how many there are.
    unmatched: (Vec<String>, u64),
}

#[derive(Clone, Copy, Debug)]
struct Found {
    row: usize,
    /// The line of a row that has the same key and other values.
    rival: Option<u64>,
}

impl Meta {
    pub fn read(path: &Path, options: &Options, structure: Option<&String>) -> Result<Self> {
        let structure = structure.cloned().ok_or_else(|| {
            Error::Usage("--meta needs a document structure to hold its attributes; name one with --doc-structure".into())
        })?;
        let (file, mut rows) = (path.display().to_string(), table::read(path, options)?);
        let fault = |line, message: String| Error::Input { file: file.clone(), line, message };
        let header = find_header(&rows).ok_or_else(|| {
            fault(
                None,
                "a table needs a header and two columns, apart by commas, semicolons or tabs"
                    .into(),
            )
        })?;
        let names =
            names(&rows[header]).map_err(|message| fault(Some(rows[header].line), message))?;
        rows.drain(..=header);
        for row in &rows {
            let unnamed = |(column, cell): (usize, &str)| {
                !cell.is_empty() && column > 0 && names.get(column).is_none_or(String::is_empty)
            };
            if let Some(column) = row.cells().enumerate().position(unnamed) {
                return Err(fault(
                    Some(row.line),
                    format!("column {} has a value but no heading", column + 1),
                ));
            }
        }
        let mut keys: Vec<usize> =
            KEYS.iter().filter_map(|key| names.iter().position(|name| name == key)).collect();
        if keys.is_empty() {
            keys.extend(names.iter().position(|name| !name.is_empty()));
        }
        let indexes = |spell: fn(&str) -> String| {
            keys.iter().map(|&column| (column, index(&rows, column, spell))).collect()
        };
        let (keys, loose_keys) = (indexes(str::to_owned), indexes(loose));
        let rows = rows.into_iter().map(|row| (row, false)).collect();
        Ok(Self { file, structure, names, rows, keys, loose_keys, unmatched: (Vec::new(), 0) })
    }

    /// Adds each row's values to the tags of the documents that it names.
    pub fn join(&mut self, block: &mut Block, file: &File) -> Result<()> {
        let Some(structure) = block.names.strings.iter().position(|name| name == self.structure)
        else {
            return Ok(());
        };
        for index in 0..block.events.len() {
            let (tag, line) =
                (&block.tags[block.events[index].tag as usize], block.events[index].line);
            if tag.name as usize != structure || tag.kind == TagKind::Close {
                continue;
            }
            let mut attributes = block.attributes_of(block.events[index].tag);
            let mut found = self.find(attributes.get("id"), file, false)?;
            if found.is_none() {
                found = self.find(attributes.get("id"), file, true)?;
                if found.is_some() {
                    let message =
                        "its row spells its name in another case, or without leading zeros";
                    block.notes.add(message, &file.name, None);
                }
            }
            let Some((key, row)) = found else {
                if self.unmatched.0.len() < LISTED {
                    self.unmatched.0.push(attributes.get("id").unwrap_or(&file.short).into());
                }
                self.unmatched.1 += 1;
                continue;
            };
            self.rows[row].1 = true;
            for (column, (name, value)) in
                self.names.iter().zip(self.rows[row].0.cells()).enumerate()
            {
                let own = attributes.get(name).filter(|own| !own.is_empty());
                if name.is_empty() || value.is_empty() || column == key && own.is_some() {
                    continue;
                }
                if own.is_some_and(|own| own != value) {
                    block.notes.add(
                        &format!("the table's {name} replaces the document's own"),
                        &file.name,
                        Some(line),
                    );
                }
                attributes.set(name, value).map_err(|message| file.error(line, message))?;
            }
            block.events[index].tag = block.with_attributes(block.events[index].tag, &attributes);
        }
        Ok(())
    }

    /// The column that names a document, and the row. The most exact name counts.
    /// Only a file's name is matched `loosely`, since ids may differ in case alone.
    fn find(&self, id: Option<&str>, file: &File, loosely: bool) -> Result<Option<(usize, usize)>> {
        let (short, stem) = (Path::new(&file.short), file.id());
        let last = [Path::new(&file.name).file_name(), short.file_name(), short.file_stem()];
        let of_file = [Some(file.name.as_str()), Some(&file.short), Some(&stem)]
            .into_iter()
            .chain(last.map(|name| name?.to_str()));
        let own = id.filter(|_| !loosely);
        let keys = if loosely { &self.loose_keys } else { &self.keys };
        let names =
            own.into_iter().map(|id| (id, true)).chain(of_file.flatten().map(|name| (name, false)));
        for (name, is_id) in names {
            // A document with an id of its own is not the one whose id is its file's name.
            let fits = |column: usize| {
                is_id || !self.names[column].ends_with("id") || id.is_none_or(|id| id == nfc(&stem))
            };
            let spelled = if loosely { loose(&nfc(name)).into() } else { nfc(name) };
            let found = keys
                .iter()
                .filter(|key| fits(key.0))
                .find_map(|(column, rows)| Some((*column, *rows.get(&*spelled)?)));
            match found {
                Some((column, Found { row, rival: None })) => return Ok(Some((column, row))),
                Some(_) if loosely => return Ok(None),
                Some((_, Found { row, rival })) => {
                    let message = format!(
                        "line {} is about {name:?} too, and says something else",
                        self.rows[row].0.line
                    );
                    return Err(Error::Input { file: self.file.clone(), line: rival, message });
                }
                None => {}
            }
        }
        Ok(None)
    }

    /// Lists what did not match. A table that matches nothing is a mistake.
    pub fn finish(&self, notes: &mut Notes) -> Result<()> {
        let (column, documents) =
            (self.keys[0].0, list(self.unmatched.0.iter().map(String::as_str), self.unmatched.1));
        let used = |row: &Row| {
            let found = |(column, rows): &(usize, HashMap<String, Found>)| {
                rows.get(&key(row, *column)).copied()
            };
            self.keys
                .iter()
                .filter_map(found)
                .any(|it| self.rows[it.row].1 && self.rows[it.row].0.cells().eq(row.cells()))
        };
        let unused: Vec<&Row> = self
            .rows
            .iter()
            .filter(|(row, matched)| !matched && !used(row))
            .map(|it| &it.0)
            .collect();
        let rows = list(
            unused.iter().map(|row| row.cells().nth(column).unwrap_or("")),
            unused.len() as u64,
        );
        if unused.len() == self.rows.len() {
            let message = format!(
                "no row names a document: the column {} has {rows}, and the documents are {documents}",
                self.names[column]
            );
            return Err(Error::Input { file: self.file.clone(), line: None, message });
        }
        if let Some(first) = unused.first() {
            notes.add(
                &format!("no document has the name in these rows: {rows}"),
                &self.file,
                Some(first.line),
            );
        }
        if self.unmatched.1 > 0 {
            notes.add(&format!("no row is about these documents: {documents}"), &self.file, None);
        }
        Ok(())
    }
}

fn list<'a>(names: impl Iterator<Item = &'a str>, count: u64) -> String {
    let names: Vec<String> = names.take(LISTED).map(|name| format!("{name:?}")).collect();
    match count - names.len() as u64 {
        _ if count == 0 => "none".into(),
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}

/// Passes over titles: the header names a key, or else is the first row that is nearly full.
fn find_header(rows: &[Row]) -> Option<usize> {
    let rows = &rows[..rows.len().min(FIRST_ROWS)];
    let filled = |row: &Row| row.cells().filter(|cell| !cell.is_empty()).count();
    let most = rows.iter().map(filled).max().filter(|&most| most > 1)?;
    let has_key = |row: &Row| {
        filled(row) > 1 && row.cells().any(|cell| KEYS.contains(&attribute(cell).as_str()))
    };
    rows.iter()
        .position(has_key)
        .or_else(|| rows.iter().position(|row| filled(row) * 4 >= most * 3))
}

/// `Year of Birth` is the attribute `year_of_birth`.
fn attribute(heading: &str) -> String {
    if heading.is_empty() { String::new() } else { spellable(heading).to_lowercase() }
}

fn names(header: &Row) -> Result<Vec<String>, String> {
    let names: Vec<String> = header.cells().map(attribute).collect();
    if names.len() > MAX_NAMES || names.iter().any(|name| name.len() > MAX_NAME) {
        return Err(format!("a table can have {MAX_NAMES} headings of {MAX_NAME} bytes at most"));
    }
    match names
        .iter()
        .enumerate()
        .find(|(index, name)| !name.is_empty() && names[..*index].contains(name))
    {
        Some((_, name)) => Err(format!("two columns are headed {name}")),
        None => Ok(names),
    }
}

fn key(row: &Row, column: usize) -> String {
    row.cells().nth(column).unwrap_or("").trim_start_matches("./").replace('\\', "/")
}

/// A name less what Windows ignores and a spreadsheet drops: case and leading zeros.
fn loose(name: &str) -> String {
    name.trim_start_matches('0').to_lowercase()
}

fn index(rows: &[Row], column: usize, spell: fn(&str) -> String) -> HashMap<String, Found> {
    let mut index = HashMap::new();
    for (number, row) in rows.iter().enumerate() {
        let found =
            index.entry(spell(&key(row, column))).or_insert(Found { row: number, rival: None });
        if !rows[found.row].cells().eq(row.cells()) {
            found.rival.get_or_insert(row.line);
        }
    }
    index.remove("");
    index
}
