//! `gpusweep paper`, and the reproduction of the Muri paper that it ships with.

#[path = "../common/mod.rs"]
mod common;

mod command;
mod muri;
