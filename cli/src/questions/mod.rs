//! The commands that ask a corpus something.

mod answer;
mod ask;
mod explain;
mod hints;
mod hits;
mod key_file;
mod lines;
mod lists;
mod paging;
mod query;
mod save;

use anyhow::Result;
use clap::Subcommand;

pub use self::query::quoted;
use crate::options::Options;
use crate::output::Output;

/// The questions.
#[derive(Subcommand)]
pub enum Command {
    /// Show the hits of a query in their context
    #[command(after_help = "Example: sirenia search novels 'confus*' --sort right")]
    Search(lines::Search),
    /// Count the hits of a query
    #[command(after_help = "Example: sirenia count novels '[lemma=\"plan\" & tag=\"V.*\"]'")]
    Count(hits::Count),
    /// Count the hits by their words, neighbours or text types
    #[command(after_help = "Example: sirenia freq novels '[tag=\"JJ\"] \"plan\"' --by 'lemma 0'")]
    Freq(hits::Freq),
    /// Count the hits by period
    #[command(after_help = "Example: sirenia trend novels 'railway*' --by doc.year --step 10")]
    Trend(hits::Trend),
    /// List the words that are typical near the hits
    #[command(after_help = "Example: sirenia colloc novels tea --window -3..3 --attr lemma")]
    Colloc(hits::Colloc),
    /// List the words of a corpus, or the values of any attribute
    #[command(after_help = "Example: sirenia words novels '*ness' --with docf")]
    Words(lists::Words),
    /// List recurring runs of tokens
    #[command(after_help = "Example: sirenia ngrams novels -n 2..4 --min-count 50")]
    Ngrams(lists::Ngrams),
    /// List what is typical of one text against another
    #[command(after_help = "Example: sirenia keywords novels --in '<doc year<=\"1850\"/>'")]
    Keywords(lists::Keywords),
    /// List the documents, with their hits if there is a query
    #[command(after_help = "Example: sirenia docs novels whale --refs doc.title,doc.year")]
    Docs(hits::Docs),
    /// Print a passage, or the corpus as a vertical
    #[command(after_help = "Example: sirenia text novels 1200..1203 --context 2:s")]
    Text(lines::Text),
    /// Show how a query would be answered, and by whom
    Explain(explain::Explain),
    /// Store a query with its filters and sample, for every node to open as @NAME
    #[command(after_help = "Example: sirenia save novels early '<doc year<=\"1850\"/>'")]
    Save(save::Save),
}

impl Command {
    pub fn run(self, options: &Options, output: Output) -> Result<()> {
        match self {
            Self::Search(command) => ask::run(&command, options, output),
            Self::Count(command) => ask::run(&command, options, output),
            Self::Freq(command) => ask::run(&command, options, output),
            Self::Trend(command) => ask::run(&command, options, output),
            Self::Colloc(command) => ask::run(&command, options, output),
            Self::Words(command) => ask::run(&command, options, output),
            Self::Ngrams(command) => ask::run(&command, options, output),
            Self::Keywords(command) => ask::run(&command, options, output),
            Self::Docs(command) => ask::run(&command, options, output),
            Self::Text(command) => ask::run(&command, options, output),
            Self::Explain(command) => command.run(options, output),
            Self::Save(command) => command.run(options, output),
        }
    }
}
