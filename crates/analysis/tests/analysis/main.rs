//! The crate's public API, on run tables written out by hand.

mod answers;
mod breakdowns;
mod comparisons;
mod configurations;
mod drawn;
mod figures;
mod fixture;
mod folder;
mod kinds;
mod latex;
mod looks;
mod marks;
mod statistics;
mod tables;
mod text;
