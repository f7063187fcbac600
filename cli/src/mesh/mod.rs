//! The commands that run a node, place copies, and move a folder between meshes.

mod copies;
mod http;
mod membership;
mod node;

use anyhow::Result;
use clap::Subcommand;

use crate::options::Options;
use crate::output::Output;

#[derive(Subcommand)]
pub enum Command {
    /// Share this folder's corpora with the mesh, and serve the page and the API, until stopped
    Node(Box<node::Run>),
    /// Print the secret that opens this folder's page and API
    Token(http::Token),
    /// Have other nodes hold copies of what this folder added to a corpus
    Spread(copies::Spread),
    /// Hand this node's copies over to others, so that it can leave
    Drain(copies::Drain),
    /// Invite others to this folder's mesh, join theirs, or start a new one
    #[command(subcommand)]
    Mesh(membership::Command),
}

impl Command {
    pub fn run(self, options: &Options, output: Output) -> Result<()> {
        match self {
            Self::Node(command) => command.run(options, output),
            Self::Spread(command) => command.run(&options.session()?, output),
            Self::Drain(command) => command.run(&options.session()?, output),
            Self::Token(command) => command.run(options, output),
            Self::Mesh(command) => command.run(options, output),
        }
    }
}
