//! From a file's bytes to UTF-8.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{Error, Result};

pub(super) type Bytes = Box<dyn Read + Send>;

/// Opens a file as UTF-8 text, unpacking gzip or zstd and dropping a byte order mark. Reading it
/// into a string fails at bytes that are not UTF-8.
pub fn open(path: &Path) -> Result<impl BufRead + Send + use<>> {
    let text = File::open(path).and_then(|file| decode(Box::new(file), None));
    text.map(BufReader::new).map_err(|error| unreadable(&path.display().to_string(), &error))
}

/// Unpacks and transcodes. UTF-8 passes unchecked, so that its reader can name a faulty line.
pub(super) fn decode(mut bytes: Bytes, encoding: Option<&'static Encoding>) -> io::Result<Bytes> {
    let mut magic = Vec::new();
    bytes.by_ref().take(4).read_to_end(&mut magic)?;
    let bytes = Cursor::new(magic.clone()).chain(bytes);
    let unpacked: Bytes = match magic[..] {
        [0x1f, 0x8b, ..] => Box::new(flate2::read::MultiGzDecoder::new(bytes)),
        [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
            Box::new(zstd::Decoder::new(bytes)?)
        }
        _ => Box::new(bytes),
    };
    let mut builder = DecodeReaderBytesBuilder::new();
    builder.encoding(encoding.filter(|&it| it != UTF_8));
    Ok(Box::new(builder.bom_override(true).utf8_passthru(true).strip_bom(true).build(unpacked)))
}

/// A missing or broken file is the user's to mend; anything else is a failure of the disk.
pub(super) fn unreadable(file: &str, error: &io::Error) -> Error {
    let message = match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => "there is no such file".into(),
        ErrorKind::PermissionDenied => "permission to read it is denied".into(),
        ErrorKind::IsADirectory => "it is a folder".into(),
        _ if error.raw_os_error().is_none() => format!("it is cut off or damaged: {error}"),
        _ => return Error::io(format_args!("cannot read {file}"), error),
    };
    Error::Input { file: file.into(), line: None, message }
}
