//! Corpus indexes, CQL and the analyses of Sirenia.
//!
//! An [`Engine`] turns a [`Question`](question::Question) into a few stateless [`Round`]s, hands
//! each to the [`Holders`] of the parts, and merges their replies. A holder answers with [`serve`].
//! That is the only path, whether the holder is this process ([`Local`]) or many peers.
//!
//! | Module | Job |
//! |---|---|
//! | [`input`], [`build`] | Reading users' files, and making parts of them |
//! | `part`, `schema` | The stored index, and the names of its attributes and structures |
//! | [`cql`], `dates`, `locale` | Queries, patterns and criteria; the spellings of dates and languages |
//! | [`question`], `answer` | What can be asked, and what comes back |
//! | `engine`, `lookup` | The requesting peer: rounds, look-ups in the keyword index, and the merge |
//! | `round`, `holders`, `shortlist`, `relay` | What goes to holders, and carrying on when one fails |
//! | `holder`, `matching`, `vector` | One round on some parts: its hits, and the inner loops |
//! | `lists` | The sorted lists that threads, parts and peers hand each other |
//! | `budget`, `turns` | Time, memory and threads, for one question and among several |

mod answer;
mod budget;
pub mod build;
mod casing;
pub mod cql;
mod dates;
mod engine;
mod error;
mod holder;
mod holders;
pub mod input;
mod lists;
mod locale;
mod lookup;
mod matching;
mod part;
pub mod question;
mod relay;
mod round;
mod schema;
mod shortlist;
mod turns;
mod vector;

pub use answer::{Answer, Cell, Head, Rows};
pub use budget::Budget;
pub use casing::Casing;
pub use engine::{Engine, Explanation, KeywordStream};
pub use error::{Error, Result};
pub use holder::serve;
pub use holders::{Corpus, Holders, Local, MAX_MESSAGE, PartRef, Reply};
pub use lookup::{Found, INDEXED, KeywordTest, Lookup, Probes};
pub use part::{
    Draft, Encoded, Instance, MAX_PART_TOKENS, Part, PartId, Strings, StructureDraft,
    StructureSummary, Summary, encode,
};
pub use relay::relay;
pub use round::Round;
pub use schema::{Attribute, Schema, Shape, Structures, nfc, pieces};
pub use turns::{STACK_BYTES, Turns};
