//! One pack file.

pub(crate) mod format;
mod read;
mod write;

pub(crate) use read::{Check, Pack};
pub(crate) use write::{Draft, Sealed};
