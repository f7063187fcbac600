//! JSON Lines: one object a line, each a document of running text.

use serde_json::{Map, Value};

use super::text::{is_wrapped, write_paragraphs};
use super::writer::{Attributes, Writer};
use super::{Block, Chunk, File, Tagging};
use crate::{Result, Schema};

/// Parses whole lines, whose text is in `field`.
pub fn parse(
    text: &str,
    chunk: &Chunk,
    file: &File,
    field: &str,
    schema: &Schema,
) -> Result<Block> {
    let mut writer = Writer::new(file, schema, Tagging::Starts);
    for (line, number) in text.lines().zip(chunk.line..) {
        let line = line.trim_start_matches('\u{feff}').trim();
        if !line.is_empty() {
            document(&mut writer, line, number, file, field)
                .map_err(|message| file.error(number, message))?;
        }
    }
    Ok(writer.finish())
}

fn document(
    writer: &mut Writer<'_>,
    line: &str,
    number: u64,
    file: &File,
    field: &str,
) -> Result<(), String> {
    if line.starts_with('[') {
        return Err("a JSON array is not read; jq -c '.[]' turns one into JSON Lines".into());
    }
    let mut object: Map<String, Value> = serde_json::from_str(line).map_err(|error| {
        let cause = error.to_string().replace(" at line 1 column", " at column");
        format!("JSON Lines has one whole object on each line, and this one fails: {cause}")
    })?;
    let text = match object.shift_remove(field) {
        Some(Value::String(text)) => text,
        Some(Value::Null) => String::new(),
        Some(_) => return Err(format!("the field {field:?} is not a string")),
        None => {
            let strings = object.iter().filter(|(_, value)| value.is_string()).take(10);
            let names: Vec<String> = strings.map(|(name, _)| format!("{name:?}")).collect();
            return Err(format!(
                "the object has no field {field:?}; name its text with --text-field (its strings: {})",
                names.join(", ")
            ));
        }
    };
    let mut attributes = Attributes::of(file);
    attributes.set("id", &format!("{}:{number}", file.id()))?;
    let mut skip = || writer.note("a list that holds objects or lists is left out", number);
    flatten("", &object, &mut attributes, &mut skip)?;
    writer.open("doc", &attributes, number);
    let lines: Vec<&str> = text.lines().collect();
    write_paragraphs(writer, lines.iter().map(|&line| (line, number)), is_wrapped(&lines));
    Ok(())
}

/// Makes attributes of an object's fields. `{"a": {"b": [1, 2]}}` gives `a_b` the value `1|2`.
fn flatten(
    prefix: &str,
    object: &Map<String, Value>,
    attributes: &mut Attributes,
    skip: &mut impl FnMut(),
) -> Result<(), String> {
    for (name, value) in object {
        let name = format!("{prefix}{name}");
        let values = match value {
            Value::Object(inner) => {
                flatten(&format!("{name}_"), inner, attributes, skip)?;
                continue;
            }
            Value::Array(items) => items.iter().map(scalar).collect(),
            _ => scalar(value).map(|value| vec![value]),
        };
        match values {
            Some(values) => attributes.set(&name, &values.join("|"))?,
            None => skip(),
        }
    }
    Ok(())
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::Array(_) | Value::Object(_) => None,
        Value::Null => Some(String::new()),
        Value::String(text) => Some(text.clone()),
        // Data frames write the year 1990 as 1990.0 once another row lacks it.
        Value::Number(number) if number.is_f64() => {
            number.as_f64().map(|number| number.to_string())
        }
        _ => Some(value.to_string()),
    }
}
