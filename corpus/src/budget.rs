//! The time and memory that one question may use.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use crate::{Error, Result};

/// Limits shared by all the threads that work on one question. Clones share one account.
#[derive(Clone, Debug)]
pub struct Budget(Arc<Account>);

#[derive(Debug)]
struct Account {
    memory: usize,
    deadline: Option<Instant>,
    scratch: PathBuf,
    cancelled: AtomicBool,
}

impl Budget {
    /// Allows `memory` bytes until `deadline`. Long lists spill to unnamed files in `scratch`.
    pub fn new(memory: usize, deadline: Option<Instant>, scratch: PathBuf) -> Self {
        Self(Arc::new(Account { memory, deadline, scratch, cancelled: AtomicBool::new(false) }))
    }

    /// Makes every later [`check`](Self::check) fail.
    pub fn cancel(&self) {
        self.0.cancelled.store(true, Relaxed);
    }

    /// Fails once the work should stop.
    pub fn check(&self) -> Result<()> {
        if self.0.cancelled.load(Relaxed) {
            return Err(Error::Cancelled);
        }
        match self.0.deadline {
            Some(deadline) if Instant::now() >= deadline => Err(Error::Timeout),
            _ => Ok(()),
        }
    }

    /// The bytes allowed in all.
    pub fn memory(&self) -> usize {
        self.0.memory
    }

    /// When the work must stop.
    pub fn deadline(&self) -> Option<Instant> {
        self.0.deadline
    }

    /// The folder for temporary files.
    pub fn scratch(&self) -> &Path {
        &self.0.scratch
    }

    /// The bytes that one thread may fill before it spills. An eighth of the budget is shared out,
    /// because growing and then emptying a buffer takes several times its size.
    pub(crate) fn buffer(&self) -> usize {
        (self.0.memory / 8 / rayon::current_num_threads()).min(256 << 20)
    }

    /// Refuses a list that cannot spill, once it outgrows a thread's share of the memory.
    pub(crate) fn hold(&self, bytes: usize, what: &str) -> Result<()> {
        if bytes <= self.0.memory / 2 / rayon::current_num_threads() {
            return Ok(());
        }
        let mib = self.0.memory >> 20;
        Err(Error::Limit(format!(
            "{what} would not fit in {mib} MiB of memory; narrow the query or raise --memory"
        )))
    }
}

impl Default for Budget {
    /// One GiB, no deadline, and the system's temporary folder.
    fn default() -> Self {
        Self::new(1 << 30, None, std::env::temp_dir())
    }
}
