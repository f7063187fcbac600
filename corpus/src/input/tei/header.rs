//! What a TEI header says about its document.

use super::xml::{Node, Xml};
use crate::input::writer::Attributes;

/// Reads the header that has just started. Gives `document` the first title, author and date.
pub fn read(xml: &mut Xml<'_>, document: &mut Attributes) -> Result<(), String> {
    // The attribute that is being read, the depth of its element, and its text so far.
    let mut current: Option<(&str, usize, String)> = None;
    xml.inside(|node, path| {
        match (node, &mut current) {
            (Node::Start(_, attributes), None) => {
                if let Some(name) = attribute_at(path).filter(|name| document.get(name).is_none()) {
                    match attributes.get("when").or(attributes.get("value")) {
                        Some(date) => document.set(name, date)?,
                        None => current = Some((name, path.len(), String::new())),
                    }
                }
            }
            (Node::Text(more), Some((_, _, text))) => text.push_str(&more),
            (Node::Start(..), Some((_, _, text))) => text.push(' '),
            (Node::End, Some((name, depth, text))) if path.len() < *depth => {
                document.set(name, &text.split_whitespace().collect::<Vec<_>>().join(" "))?;
                current = None;
            }
            _ => {}
        }
        Ok(())
    })?;
    let mut numbers = document.get("date").unwrap_or("").split(|c: char| !c.is_ascii_digit());
    let year = numbers.find(|number| number.len() == 4).map(String::from);
    year.map_or(Ok(()), |year| document.set("year", &year))
}

/// The date is that of the source or of the text's making, never that of the electronic edition.
fn attribute_at(path: &[String]) -> Option<&'static str> {
    let [.., parent, name] = path else { return None };
    let within = |outer: &str| path.iter().any(|name| name == outer);
    match (parent.as_str(), name.as_str()) {
        ("titleStmt", "title") => Some("title"),
        ("titleStmt", "author") => Some("author"),
        (_, "date") if within("sourceDesc") || within("creation") || within("settingDesc") => {
            Some("date")
        }
        _ => None,
    }
}
