//! How a result that contradicts a manifest is reported.

use gpusweep_store::Hash;
use gpusweep_words::counted;

use crate::sweep::hex;

pub(crate) fn digest_differs(run: &Hash, found: &Hash, expected: &Hash, detail: &str) -> String {
    let (run, found, expected) = (hex(run), hex(found), hex(expected));
    format!("run {run} has digest {found}, and the manifest has {expected}\n  {detail}")
}

pub(crate) fn digests_differ_in(runs: usize) -> String {
    format!("the digest differs from the manifest's in {}", counted(runs, "run"))
}
