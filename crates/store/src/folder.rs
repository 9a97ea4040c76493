//! The store's folder: file names, and reading every pack while others replace them.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::pack::{Check, Pack};
use crate::{Error, Problem, ProblemKind, Record};

const PACK_EXTENSION: &str = "pack";
const TEMPORARY_EXTENSION: &str = "tmp";
const NAME_DIGITS: usize = 32;
const MAX_LISTINGS: usize = 4;
const MAX_ROUNDS: usize = 50;

/// A name that no other process on any machine will choose: `RandomState` is keyed by the system.
pub fn new_temporary(folder: &Path) -> PathBuf {
    let random = || RandomState::new().hash_one((SystemTime::now(), std::process::id()));
    folder.join(format!("{:016x}{:016x}.{TEMPORARY_EXTENSION}", random(), random()))
}

pub fn has_generated_name(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().as_encoded_bytes();
    stem.len() == NAME_DIGITS && stem.iter().all(u8::is_ascii_hexdigit)
}

/// Turns a synced temporary file into a pack, durably.
pub fn publish(temporary: &Path) -> io::Result<PathBuf> {
    let pack = temporary.with_extension(PACK_EXTENSION);
    fs::rename(temporary, &pack)?;
    match File::open(pack.with_file_name("."))?.sync_all() {
        // Some network file systems cannot sync a folder; their renames are synchronous.
        Err(error) if error.kind() != io::ErrorKind::InvalidInput => Err(error),
        _ => Ok(pack),
    }
}

/// Whether a file was deleted under us. NFS says so in its own way once the file is open.
pub fn vanished(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::StaleNetworkFileHandle)
}

/// What a pass over the folder met.
#[derive(Debug, Default)]
pub struct Survey {
    /// The packs that were read to their end, damaged ones included.
    pub packs: Vec<PathBuf>,
    pub temporaries: Vec<PathBuf>,
    pub problems: Vec<Problem>,
}

/// Visits every healthy copy of each record whose key is `wanted`, with one file open at a time.
pub fn read_records(
    folder: &Path,
    wanted: impl Fn(u64) -> bool,
    check: Check,
    mut visit: impl FnMut(Record),
) -> Result<Survey, Error> {
    let mut survey = Survey::default();
    let mut seen = BTreeSet::new();
    for _ in 0..MAX_ROUNDS {
        let mut complete = true;
        for path in list(folder).map_err(Error::reading(folder))? {
            if !seen.insert(path.clone()) {
                continue;
            }
            match survey.read_file(&path, &wanted, check, &mut visit) {
                Ok(None) => {}
                Ok(Some(kind)) => survey.problems.push(Problem { path, kind }),
                // Its records are in a pack that was published before it was deleted.
                Err(error) if vanished(&error) => complete = false,
                Err(error) => {
                    let kind = ProblemKind::Unreadable(error.to_string());
                    survey.problems.push(Problem { path, kind });
                }
            }
        }
        if complete {
            return Ok(survey);
        }
    }
    survey.problems.push(Problem { path: folder.to_owned(), kind: ProblemKind::Busy });
    Ok(survey)
}

impl Survey {
    fn read_file(
        &mut self,
        path: &Path,
        wanted: impl Fn(u64) -> bool,
        check: Check,
        visit: impl FnMut(Record),
    ) -> io::Result<Option<ProblemKind>> {
        let extension = path.extension().unwrap_or_default();
        if extension == TEMPORARY_EXTENSION && has_generated_name(path) {
            self.temporaries.push(path.to_owned());
            return Ok(None);
        }
        if extension != PACK_EXTENSION || !fs::metadata(path)?.is_file() {
            return Ok(Some(ProblemKind::Stray));
        }
        let fault = match Pack::open(path)? {
            Ok(pack) => pack.read(wanted, check, visit)?,
            Err(kind) => return Ok(Some(kind)),
        };
        self.packs.push(path.to_owned());
        Ok(fault.map(ProblemKind::Damaged))
    }
}

/// A listing is not atomic: it can miss both a pack and the one that replaces it meanwhile. So the
/// folder is listed until a listing adds nothing.
fn list(folder: &Path) -> io::Result<BTreeSet<PathBuf>> {
    let mut paths = BTreeSet::new();
    for _ in 0..MAX_LISTINGS {
        let known = paths.len();
        let entries = match fs::read_dir(folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => break,
            entries => entries?,
        };
        for entry in entries {
            let entry = entry?;
            // NFS keeps a deleted file under such a name while it is open.
            if !entry.file_name().as_encoded_bytes().starts_with(b".nfs") {
                paths.insert(entry.path());
            }
        }
        if paths.len() == known {
            break;
        }
    }
    Ok(paths)
}
