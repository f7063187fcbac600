//! The `peers` command.

use sirenia_corpus::{Cell, Result};

use crate::output::{Layout, Report};
use crate::{Access, Multiaddr};

pub fn report(access: &Access) -> Result<Report<'static>> {
    let peers = access.owner("see the mesh")?.peers()?;
    let mut notes = Vec::new();
    if peers.is_empty() {
        notes.push("no node can be reached; `sirenia node` starts one".into());
    }
    let columns =
        ["name", "parts", "tokens", "leaves", "keywords", "requests", "peer_id", "addresses"];
    let rows = peers.into_iter().map(|it| {
        let figures = [it.parts, it.tokens, it.leaves, it.keywords, it.requests].map(Cell::Int);
        let addresses = it.addresses.iter().map(Multiaddr::to_string).collect();
        let place = [Cell::Text(it.peer_id.to_string()), Cell::Key(addresses)];
        [&[Cell::Text(it.name)], &figures[..], &place].concat()
    });
    Ok(Report { layout: Layout::Bars("keywords"), notes, ..Report::list(&columns, rows) })
}
