//! Knowing, without reading a part, that its file has not been written to since it was checked.
//!
//! A checked file's modification time is set back, by less than a day, to a second that its id
//! decides. Any write, and any copy that does not keep times, breaks that seal, and the next
//! question checks the whole file first. Only decay below the file system needs `verify`.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use sirenia_corpus::PartId;

/// The seconds between two times that are seals of one part.
const PERIOD: u64 = 1 << 16;

/// The latest seal up to `time`. It is even, since some file systems keep no odd seconds.
fn seal_before(time: SystemTime, id: PartId) -> SystemTime {
    let seconds = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs().max(PERIOD);
    let own = u64::from(u16::from_le_bytes([id.0[0], id.0[1]]) & !1);
    UNIX_EPOCH + Duration::from_secs(seconds - (seconds - own) % PERIOD)
}

pub fn is_intact(path: &Path, id: PartId) -> bool {
    fs::metadata(path)
        .and_then(|file| file.modified())
        .is_ok_and(|time| time == seal_before(time, id))
}

/// Records whether a file was found sound. Where its time cannot be set, as on a read-only disk,
/// it is merely checked again.
pub fn set(path: &Path, id: PartId, sound: bool) {
    let time = seal_before(SystemTime::now(), id) - Duration::from_secs(if sound { 0 } else { 2 });
    File::open(path).and_then(|file| file.set_modified(time)).ok();
}
