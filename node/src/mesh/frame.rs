//! Frames on a stream: a kind, a checked length, and that many bytes.

use std::io::{self, ErrorKind};
use std::time::Duration;

use futures::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use sirenia_corpus::MAX_MESSAGE;
use tokio::time::timeout;

/// How often a node that is working says so.
pub(super) const PULSE: Duration = Duration::from_secs(1);
/// A peer that sends nothing for this long is taken for lost.
pub(super) const SILENCE: Duration = Duration::from_secs(6);
/// The largest frame: a round, and the list of its parts.
pub(super) const MAX_FRAME: usize = MAX_MESSAGE + (16 << 20);
/// Frames are moved in pieces, so that a slow link is not mistaken for silence, and a length that
/// nothing follows costs no memory.
const PIECE: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A request, or a chunk of its reply.
    Data,
    /// The work goes on.
    Progress,
    /// The reply is whole. The end of the stream alone means that it is not.
    End,
    /// An error, which ends the reply.
    Failed,
}

/// Writes a frame, for as long as the reader takes some of it within every `patience`.
pub(super) async fn write(
    out: &mut (impl AsyncWrite + Unpin),
    kind: Kind,
    payload: &[u8],
    patience: Duration,
) -> io::Result<()> {
    let (first, rest) = payload.split_at(payload.len().min(PIECE));
    let len = u32::try_from(payload.len()).map_err(io::Error::other)?;
    let head = [&[kind as u8][..], &len.to_le_bytes(), first].concat();
    timeout(patience, out.write_all(&head)).await??;
    for piece in rest.chunks(PIECE) {
        timeout(patience, out.write_all(piece)).await??;
    }
    timeout(patience, out.flush()).await?
}

pub(super) async fn read(input: &mut (impl AsyncRead + Unpin)) -> io::Result<(Kind, Vec<u8>)> {
    let mut head = [0; 5];
    timeout(SILENCE, input.read_exact(&mut head)).await??;
    let [kind, len @ ..] = head;
    let len = u32::from_le_bytes(len) as usize;
    let kinds = [Kind::Data, Kind::Progress, Kind::End, Kind::Failed];
    let Some(&kind) = kinds.get(usize::from(kind)).filter(|_| len <= MAX_FRAME) else {
        return Err(io::Error::new(ErrorKind::InvalidData, "not a frame"));
    };
    let mut payload = Vec::new();
    while payload.len() < len {
        let start = payload.len();
        payload.resize(len.min(start + PIECE), 0);
        timeout(SILENCE, input.read_exact(&mut payload[start..])).await??;
    }
    Ok((kind, payload))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_frame_comes_back_whole_or_not_at_all() {
        let payload: Vec<u8> = (0..3 * PIECE + 1).map(|index| index as u8).collect();
        let mut bytes = Vec::new();
        write(&mut bytes, Kind::Failed, &payload, SILENCE).await.unwrap();
        assert_eq!(read(&mut &bytes[..]).await.unwrap(), (Kind::Failed, payload));
        for len in [0, 4, 5, bytes.len() - 1] {
            assert_eq!(
                read(&mut &bytes[..len]).await.unwrap_err().kind(),
                ErrorKind::UnexpectedEof
            );
        }
    }

    #[tokio::test]
    async fn an_unknown_kind_or_a_huge_length_is_refused() {
        for head in [[9, 0, 0, 0, 0], [0, 255, 255, 255, 255]] {
            assert_eq!(read(&mut &head[..]).await.unwrap_err().kind(), ErrorKind::InvalidData);
        }
    }
}
