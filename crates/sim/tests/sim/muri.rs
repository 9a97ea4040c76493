//! Muri and Themis.
