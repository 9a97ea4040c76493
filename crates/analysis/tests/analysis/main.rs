//! The crate's public API, on run tables written out by hand.

mod browser;
mod comparisons;
mod figures;
mod fixture;
mod folder;
mod tables;
mod text;
