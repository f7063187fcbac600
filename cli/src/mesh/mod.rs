//! The commands that run a node, look at the mesh, and move a folder between meshes.

mod membership;
mod node;

use anyhow::Result;
use clap::Subcommand;
use sirenia_corpus::Cell;
use sirenia_node::{Multiaddr, Session};

use crate::options::Options;
use crate::output::{Layout, Output, Report};
use crate::progress::note;

#[derive(Subcommand)]
pub enum Command {
    /// Share this folder's corpora with the mesh, until stopped
    Node(node::Run),
    /// List the running nodes
    Peers,
    /// Invite others to this folder's mesh, join theirs, or start a new one
    #[command(subcommand)]
    Mesh(membership::Command),
}

impl Command {
    pub fn run(self, options: &Options, output: Output) -> Result<()> {
        match self {
            Self::Node(command) => command.run(options, output),
            Self::Peers => peers(&options.session()?, output),
            Self::Mesh(command) => command.run(options, output),
        }
    }
}

fn spelled(addresses: &[Multiaddr]) -> Vec<String> {
    addresses.iter().map(Multiaddr::to_string).collect()
}

fn peers(session: &Session, output: Output) -> Result<()> {
    let peers = session.peers()?;
    if peers.is_empty() {
        note("no node can be reached; `sirenia node` starts one");
    }
    let columns =
        ["name", "parts", "tokens", "leaves", "keywords", "requests", "peer_id", "addresses"];
    let rows = peers.into_iter().map(|it| {
        let figures = [it.parts, it.tokens, it.leaves, it.keywords, it.requests].map(Cell::Int);
        let place = [Cell::Text(it.peer_id.to_string()), Cell::Key(spelled(&it.addresses))];
        [&[Cell::Text(it.name)], &figures[..], &place].concat()
    });
    output.print(Report { layout: Layout::Bars("keywords"), ..Report::list(&columns, rows) })
}
