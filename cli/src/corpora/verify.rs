//! The `verify` command.

use anyhow::Result;
use clap::Args;
use sirenia_corpus::Error;
use sirenia_node::Session;

use crate::output::text::counted;
use crate::output::{Output, Report};
use crate::progress::while_waiting;

#[derive(Args)]
pub struct Verify {
    /// A corpus [default: all]
    corpus: Option<String>,
}

impl Verify {
    pub fn run(self, session: &Session, output: Output) -> Result<()> {
        let checked = while_waiting("verifying", || session.verify(self.corpus.as_deref()))?;
        let faults = checked.iter().filter_map(|it| Some((&it.corpus, it.fault.as_ref()?)));
        let faults: Vec<_> =
            faults.map(|(corpus, fault)| format!("\n  {corpus}: {fault}")).collect();
        let all = counted(checked.len() as u64, "part");
        if !faults.is_empty() {
            let message = format!("{} of {all} failed the check:{}", faults.len(), faults.concat());
            return Err(Error::damaged("this folder", message).into());
        }
        let report = Report::default().line(format!("checked {all} and the catalogue: all intact"));
        output.print(report.field("parts", checked.len()).field("intact", true))
    }
}
