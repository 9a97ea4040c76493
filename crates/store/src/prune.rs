//! Which runs `gc` may remove for being unwanted.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustc_hash::FxHashSet;

use crate::census::Census;
use crate::{Error, Hash, Store};

/// The runs that one user wants to keep.
#[derive(Debug)]
pub struct Keep {
    pub runs: FxHashSet<Hash>,
    /// The user's id. Packs of other owners are left whole, since they may need any of their runs.
    pub user: u32,
}

/// What [`Store::gc_keeping`] would do.
#[derive(Debug)]
pub struct Pruning {
    /// The wanted runs that the store has.
    pub wanted: usize,
    /// The other runs in the user's packs.
    pub unwanted: usize,
    pub packs_of_others: usize,
}

impl Keep {
    pub(crate) fn owns(&self, pack: &Path) -> bool {
        fs::metadata(pack).is_ok_and(|file| file.uid() == self.user)
    }
}

impl Store {
    /// Changes nothing.
    pub fn pruning(&self, keep: &Keep) -> Result<Pruning, Error> {
        let all = Census::take(&self.folder)?;
        let wanted = all.runs.keys().filter(|hash| keep.runs.contains(*hash)).count();
        let packs = all.survey.packs.iter().map(|pack| pack.as_path());
        let own: FxHashSet<&Path> = packs.filter(|pack| keep.owns(pack)).collect();
        let packs_of_others = all.survey.packs.len() - own.len();
        let unwanted = if packs_of_others == 0 {
            all.runs.len() - wanted
        } else {
            let census = Census::of_packs(&self.folder, |pack| own.contains(pack))?;
            census.runs.keys().filter(|hash| !keep.runs.contains(*hash)).count()
        };
        Ok(Pruning { wanted, unwanted, packs_of_others })
    }
}
