//! One streaming way to print any result in any format.

mod columns;
mod concordance;
mod delimited;
mod flat;
mod json;
mod report;
mod sink;
mod table;
pub mod text;
mod xlsx;

use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;

pub use delimited::restored;
pub use report::{Fields, Layout, Report};
pub use sink::Screen;
use sink::Sink;

use crate::failure::usage;
use crate::options::Options;

/// The forms that a result can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Json,
    Jsonl,
    Tsv,
    Csv,
    Xlsx,
}

impl Format {
    /// The format that a file's ending asks for. Any that promises none gets a table.
    fn of_file(path: &Path) -> Result<Self> {
        let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        if ["xls", "xlsm", "ods", "numbers"].contains(&&*ending) {
            return Err(usage(format!("cannot write .{ending} files; use .xlsx or .csv")));
        }
        Ok(Self::from_str(&ending, false).unwrap_or(Self::Table))
    }
}

/// Where a command's result goes, and in what form.
pub struct Output {
    format: Format,
    about: bool,
    sink: Sink,
}

impl Output {
    /// Checks, before any work is done, that the result can be written.
    pub fn open(options: &Options) -> Result<Self> {
        let path = options.output.as_deref().filter(|path| *path != Path::new("-"));
        let format = match (options.format, path) {
            (None, Some(path)) => Format::of_file(path)?,
            (format, _) => format.unwrap_or(Format::Table),
        };
        let sink = Sink::open(path)?;
        if format == Format::Xlsx && sink.screen().columns.is_some() {
            return Err(usage("a workbook cannot be shown here; name a file with --output"));
        }
        Ok(Self { format, about: options.about, sink })
    }

    /// The chosen format.
    pub fn format(&self) -> Format {
        self.format
    }

    /// What the reader can be shown.
    pub fn screen(&self) -> Screen {
        self.sink.screen()
    }

    /// Prints the rows as they come. After an error nothing looks whole: a JSON object stays
    /// open, and no file appears.
    pub fn print(mut self, report: Report) -> Result<()> {
        let screen = self.screen();
        let out = &mut self.sink;
        match self.format {
            Format::Table => table::write(report, screen, out),
            Format::Json => json::write_object(report, out),
            Format::Jsonl => json::write_lines(report, self.about, out),
            Format::Tsv => delimited::write(report, b'\t', self.about, out),
            Format::Csv => delimited::write(report, b',', self.about, out),
            Format::Xlsx => xlsx::write(report, out),
        }?;
        self.sink.finish()
    }
}
