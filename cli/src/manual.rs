//! Shell completions and manual pages, made from the definitions of the arguments.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use clap_complete::Shell;
use clap_mangen::Man;

use crate::output::Output;

/// Print the script that completes commands and options in a shell
#[derive(Args)]
#[command(after_help = "Example: source <(sirenia completions bash)")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(self, mut program: clap::Command, output: Output) -> Result<()> {
        let (name, mut script) = (program.get_name().to_owned(), Vec::new());
        clap_complete::generate(self.shell, &mut program, name, &mut script);
        output.write(&script)
    }
}

/// Print the manual page, or write one for each command
#[derive(Args)]
#[command(after_help = "Example: sirenia man ~/.local/share/man/man1")]
pub struct Pages {
    /// Where to write sirenia.1, sirenia-search.1 and the rest
    folder: Option<PathBuf>,
}

impl Pages {
    pub fn run(self, program: clap::Command, output: Output) -> Result<()> {
        if let Some(folder) = &self.folder {
            return std::fs::create_dir_all(folder)
                .and_then(|()| clap_mangen::generate_to(program, folder))
                .with_context(|| format!("cannot write to {}", folder.display()));
        }
        let mut page = Vec::new();
        Man::new(program.disable_help_subcommand(true)).render(&mut page)?;
        output.write(&page)
    }
}
