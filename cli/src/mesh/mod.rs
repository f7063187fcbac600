//! The commands that run a node, and move a folder between meshes.

mod membership;
mod node;

use anyhow::Result;
use clap::Subcommand;

use crate::options::Options;
use crate::output::Output;

#[derive(Subcommand)]
pub enum Command {
    /// Share this folder's corpora with the mesh, until stopped
    Node(node::Run),
    /// Invite others to this folder's mesh, join theirs, or start a new one
    #[command(subcommand)]
    Mesh(membership::Command),
}

impl Command {
    pub fn run(self, options: &Options, output: Output) -> Result<()> {
        match self {
            Self::Node(command) => command.run(options, output),
            Self::Mesh(command) => command.run(options, output),
        }
    }
}
