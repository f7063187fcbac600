//! The `sirenia` command.

fn main() {}
