//! The format for people: aligned columns between a few lines of words.

use std::convert::Infallible;
use std::io::{self, Write};

use anyhow::Result;
use sirenia_corpus::Cell;

use super::flat::{Grid, Plain, Spread, described};
use super::sink::Screen;
use super::text::{grouped, keep_start, visible, visible_but, width};
use super::{Layout, Report, concordance};

/// The rows that are read ahead to choose the widths. Later ones stream past.
pub const LOOK_AHEAD: usize = 2000;
/// The space between columns.
pub const GAP: usize = 2;
/// The style of what stands beside the data.
pub const FAINT: &str = "2";

const NARROWEST: usize = 6;
/// One long value in a file does not push all other rows apart.
const WIDEST_PADDING: usize = 100;
const LONGEST_BAR: usize = 30;

pub fn write(mut report: Report, screen: Screen, out: &mut impl Write) -> Result<()> {
    for line in &report.above {
        writeln!(out, "{}", visible(line))?;
    }
    match report.layout {
        Layout::Lines => {}
        _ if report.columns.is_empty() && report.above.is_empty() => write_fields(&report, out)?,
        _ if report.columns.is_empty() => {}
        Layout::Columns | Layout::Bars(_) => write_columns(&mut report, screen, out)?,
        Layout::Concordance => concordance::write(&mut report, screen, out)?,
        Layout::Passage | Layout::Vertical => write_text(&mut report, screen, out)?,
    }
    for line in &report.below {
        writeln!(out, "{}", visible(line))?;
    }
    Ok(())
}

fn write_fields(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let widest = report.fields.keys().map(String::len).max().unwrap_or(0);
    described(&report.fields)
        .try_for_each(|(name, value)| writeln!(out, "{name:widest$}  {}", visible(&value)))
}

fn write_text(report: &mut Report, screen: Screen, out: &mut impl Write) -> Result<()> {
    let exact = report.layout == Layout::Vertical && screen.columns.is_none();
    for row in report.take_rows() {
        let Some(Cell::Text(text)) = row?.pop() else { continue };
        let text = if exact { text.as_str().into() } else { visible_but(&text, &['\t', '\n']) };
        out.write_all(text.as_bytes())?;
        if !text.ends_with('\n') {
            out.write_all(b"\n")?;
        }
    }
    Ok(())
}

/// A value as it is shown.
struct Entry {
    text: String,
    number: Option<f64>,
}

#[derive(Clone, Default)]
struct Column {
    width: usize,
    numeric: bool,
}

struct Table {
    columns: Vec<Column>,
    screen: Screen,
    /// The column that has bars, and the eighths of a character that stand for 1.
    bars: Option<(usize, f64)>,
}

fn write_columns(report: &mut Report, screen: Screen, out: &mut impl Write) -> Result<()> {
    let Grid { header, mut rows, spread } = Grid::new(report, false);
    let first = rows.by_ref().take(LOOK_AHEAD).map(|row| Ok(entries(spread, &row?)));
    let first: Vec<Vec<Entry>> = first.collect::<Result<_>>()?;
    if first.is_empty() {
        return Ok(());
    }
    let bars = match report.layout {
        Layout::Bars(name) => header.iter().rposition(|column| column == name),
        _ => None,
    };
    let header: Vec<Entry> = header.iter().map(|name| entry(Plain::Text(name.into()))).collect();
    let table = Table::new(&header, &first, bars, screen);
    writeln!(out, "{}", screen.paint("1", &table.line(&header)))?;
    for row in &first {
        writeln!(out, "{}", table.line(row))?;
    }
    for row in rows {
        writeln!(out, "{}", table.line(&entries(spread, &row?)))?;
    }
    Ok(())
}

impl Table {
    fn new(header: &[Entry], rows: &[Vec<Entry>], bars: Option<usize>, screen: Screen) -> Self {
        let mut columns = vec![Column::default(); header.len()];
        for row in rows.iter().map(Vec::as_slice).chain([header]) {
            for (column, entry) in columns.iter_mut().zip(row) {
                column.width = column.width.max(width(&entry.text).min(WIDEST_PADDING));
                column.numeric |= entry.number.is_some();
            }
        }
        let spare = screen.columns.map_or(0, |room| fit(&mut columns, room));
        let length = spare.saturating_sub(GAP).min(LONGEST_BAR);
        let bars = bars.filter(|_| length >= NARROWEST).map(|at| {
            let values = rows.iter().filter_map(|row| row.get(at)?.number);
            let most = values.fold(f64::MIN_POSITIVE, f64::max);
            (at, (length * 8) as f64 / most.max(1e-300))
        });
        Self { columns, screen, bars }
    }

    fn line(&self, row: &[Entry]) -> String {
        let mut line = String::new();
        let mut owed = 0;
        for (column, entry) in self.columns.iter().zip(row) {
            let cut = self.screen.columns.is_some() && !column.numeric;
            let text = keep_start(&entry.text, if cut { column.width } else { usize::MAX });
            let padding = column.width.saturating_sub(width(&text));
            let (before, after) = if column.numeric { (padding, 0) } else { (0, padding) };
            owed += before;
            if !text.is_empty() {
                line.extend(std::iter::repeat_n(' ', std::mem::take(&mut owed)));
                line += &text;
                line += direction_mark(&text, self.screen);
            }
            owed += after + GAP;
        }
        let eighths = self.bars.and_then(|(at, scale)| Some(row.get(at)?.number? * scale));
        if let Some(eighths) = eighths.filter(|&eighths| eighths > 0.0) {
            line.extend(std::iter::repeat_n(' ', owed));
            line += &self.screen.paint("36", &bar(eighths));
        }
        line
    }
}

/// Narrows the widest columns of text until all fit in `room`, and gives what is left of it.
fn fit(columns: &mut [Column], room: usize) -> usize {
    let mut used = columns.iter().map(|column| column.width + GAP).sum::<usize>().max(GAP) - GAP;
    while used > room {
        let texts = columns.iter_mut().filter(|column| !column.numeric && column.width > NARROWEST);
        let Some(widest) = texts.max_by_key(|column| column.width) else { break };
        widest.width -= 1;
        used -= 1;
    }
    room.saturating_sub(used)
}

fn bar(eighths: f64) -> String {
    let eighths = (eighths.round() as usize).clamp(1, LONGEST_BAR * 8);
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

/// After right-to-left text, keeps a terminal from drawing the next column into it.
pub fn direction_mark(text: &str, screen: Screen) -> &'static str {
    let leftward = |c| matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fefc}');
    if screen.columns.is_some() && text.contains(leftward) { "\u{200e}" } else { "" }
}

fn entries(spread: Spread, row: &[Cell]) -> Vec<Entry> {
    let mut entries = Vec::with_capacity(row.len());
    let Ok(()) = spread.each::<Infallible>(row, |value| {
        entries.push(entry(value));
        Ok(())
    });
    entries
}

fn entry(value: Plain) -> Entry {
    let (text, number) = match value {
        Plain::Empty => (String::new(), None),
        Plain::Int(number) => (grouped(number), Some(number as f64)),
        Plain::Real(number) => (rounded(number), Some(number)),
        Plain::Text(text) => (visible(&text).into_owned(), None),
    };
    Entry { text, number }
}

/// Two decimals, or as many as show two digits of a small number.
fn rounded(number: f64) -> String {
    let zeros = if number == 0.0 { 0.0 } else { -number.abs().log10().ceil() };
    format!("{number:.*}", 2 + zeros.clamp(0.0, 7.0) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(rows: &[(&str, u64)], columns: Option<usize>) -> String {
        let rows = rows.iter().map(|&(key, count)| vec![Cell::Text(key.into()), Cell::Int(count)]);
        let report =
            Report { layout: Layout::Bars("count"), ..Report::list(&["key", "count"], rows) };
        let mut out = Vec::new();
        write(report, Screen { columns, colour: false }, &mut out).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn columns_line_up_in_any_script() {
        let table = shown(&[("日本語", 1200), ("e\u{301}", 3)], None);
        assert_eq!(table, "key     count\n日本語  1,200\ne\u{301}           3\n");
    }

    #[test]
    fn a_terminal_gets_bars_and_lines_that_fit() {
        let table = shown(&[("a", 16), ("b", 3)], Some(20));
        assert_eq!(table, "key  count\na       16  ████████\nb        3  █▌\n");
        let table = shown(&[("incomprehensibilities", 1)], Some(20));
        assert_eq!(table, "key            count\nincomprehens…      1\n");
    }

    #[test]
    fn small_numbers_keep_two_digits() {
        assert_eq!([50.912, 0.0, 0.0231, -0.5].map(rounded), ["50.91", "0.00", "0.023", "-0.50"]);
    }
}
