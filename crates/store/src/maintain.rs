//! `verify`, `merge` and `gc`: the operations on a whole store.
//!
//! Each takes a census, which checks every byte and keeps a small note for each run. Copying then
//! reads the packs a second time, so memory holds one record's attachments at most.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::folder::{self, Survey};
use crate::pack::{Check, Draft};
use crate::record::{Attachment, Source, add_attachments};
use crate::{Conflict, Error, Hash, NewRecord, Problem, ProblemKind, Record, Store};

/// A live writer touches its temporary file at least twice a minute. The rest is room for clocks
/// that disagree and for jobs that are suspended.
const ABANDONED_AFTER: Duration = Duration::from_secs(60 * 60);

/// What [`Store::verify`] found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Verified {
    pub packs: usize,
    /// Distinct runs with a healthy record.
    pub runs: usize,
    /// Further healthy copies of those runs.
    pub duplicates: usize,
    /// In order of hash.
    pub conflicts: Vec<Conflict>,
    pub problems: Vec<Problem>,
}

/// What [`Store::merge`] did.
#[derive(Debug)]
#[non_exhaustive]
pub struct Merged {
    /// Runs that were new, or that brought something which the store lacked.
    pub added: usize,
    pub already_present: usize,
    /// What could not be read in the other store.
    pub problems: Vec<Problem>,
}

/// What [`Store::gc`] did.
#[derive(Debug)]
#[non_exhaustive]
pub struct Compacted {
    pub runs: usize,
    pub packs_removed: usize,
    pub duplicates_removed: usize,
    pub conflicts_removed: usize,
    pub temporaries_removed: usize,
    /// Damaged packs whose healthy records were saved before they were removed.
    pub repaired: Vec<PathBuf>,
    /// The files that were left alone.
    pub problems: Vec<Problem>,
}

/// What [`Store::gc`] does about a hash with two digests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Conflicts {
    /// Fail, changing nothing.
    Refuse,
    /// Remove every record of that hash.
    Drop,
}

impl Store {
    /// Checks every byte of every pack, and that no hash has two digests.
    pub fn verify(&self) -> Result<Verified, Error> {
        let census = Census::take(&self.folder)?;
        Ok(Verified {
            packs: census.survey.packs.len(),
            runs: census.runs.len(),
            duplicates: census.duplicates,
            conflicts: census.conflicts.into_values().collect(),
            problems: census.survey.problems,
        })
    }

    /// Adds what `other` holds and this store lacks, as one pack. `other` is only read. Nothing is
    /// added if one of its runs has another digest in either store.
    pub fn merge(&self, other: &Store) -> Result<Merged, Error> {
        // A mistyped path must not pass for an empty store.
        fs::read_dir(&other.folder).map_err(Error::reading(&other.folder))?;
        let mut theirs = Census::take(&other.folder)?;
        let ours = Census::take(&self.folder)?;
        let offered = theirs.runs.len();
        theirs.runs.retain(|hash, run| {
            let Some(held) = ours.runs.get(hash) else { return true };
            let clash = (held.digest != run.digest).then(|| held.conflict(*hash, run));
            if let Some(conflict) = clash.or_else(|| ours.conflicts.get(hash).cloned()) {
                theirs.conflicts.insert(*hash, conflict);
            }
            run.adds_to(held)
        });
        theirs.refuse_conflicts()?;
        let added = theirs.runs.len();
        other.copy(theirs.runs, &self.folder)?;
        Ok(Merged { added, already_present: offered - added, problems: theirs.survey.problems })
    }

    /// Rewrites the healthy records as one pack without duplicates, and then removes the packs that
    /// it read and the temporary files of dead writers. Others may use the store meanwhile.
    pub fn gc(&self, conflicts: Conflicts) -> Result<Compacted, Error> {
        let mut census = Census::take(&self.folder)?;
        if conflicts == Conflicts::Refuse {
            census.refuse_conflicts()?;
        }
        census.runs.retain(|hash, _| !census.conflicts.contains_key(hash));
        let Survey { packs, temporaries, problems } = census.survey;
        let (damaged, problems): (Vec<_>, _) =
            problems.into_iter().partition(|found| matches!(found.kind, ProblemKind::Damaged(_)));

        // These go first: on a full disk they may be what makes room.
        let abandoned = temporaries.iter().filter(|path| is_abandoned(path));
        let temporaries_removed = self.remove(abandoned)?;
        let runs = census.runs.len();
        let is_compact = packs.len() <= 1
            && census.duplicates == 0
            && census.conflicts.is_empty()
            && damaged.is_empty();
        let mut packs_removed = 0;
        if !is_compact {
            self.copy(census.runs, &self.folder)?;
            packs_removed = self.remove(packs.iter())?;
        }
        Ok(Compacted {
            runs,
            packs_removed,
            duplicates_removed: census.duplicates,
            conflicts_removed: census.conflicts.len(),
            temporaries_removed,
            repaired: damaged.into_iter().map(|problem| problem.path).collect(),
            problems,
        })
    }

    /// Seals one pack in `target` that holds all of `runs`, or fails leaving nothing.
    fn copy(&self, mut runs: FxHashMap<Hash, Run>, target: &Path) -> Result<(), Error> {
        if runs.is_empty() {
            return Ok(());
        }
        fs::create_dir_all(target).map_err(Error::writing(target))?;
        let mut draft = Draft::create(target).map_err(Error::writing(target))?;
        let mut copied = Ok(());
        let copy = |record: Record| {
            if copied.is_ok()
                && let Entry::Occupied(run) = runs.entry(record.hash)
                && run.get().is_best_copy(&record)
            {
                copied = self.copy_record(&record, &run.remove().attachments, &mut draft, target);
            }
        };
        folder::read_records(&self.folder, |_| true, Check::Attachments(&[]), copy)?;
        copied?;
        if let Some(&hash) = runs.keys().min() {
            return Err(Error::Lost { hash, folder: self.folder.clone() });
        }
        draft.seal().map(drop).map_err(Error::writing(target))
    }

    fn copy_record(
        &self,
        record: &Record,
        attachments: &[Attachment],
        draft: &mut Draft,
        target: &Path,
    ) -> Result<(), Error> {
        let read = |attachment| self.read_attachment(&record.hash, attachment);
        let contents = attachments.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        let names = attachments.iter().map(Attachment::name);
        let attachments: Vec<_> = names.zip(contents.iter().map(Vec::as_slice)).collect();
        let (config, metrics) = (record.config(), Vec::from_iter(record.metrics()));
        let copy = NewRecord::new(record.hash, &config, record.digest, &metrics)
            .with_stalled(record.stalled())
            .with_attachments(&attachments);
        draft.put(&copy, record.provenance()).map_err(Error::writing(target))
    }

    /// Counts those that nobody else removed first.
    fn remove<'a>(&self, paths: impl Iterator<Item = &'a PathBuf>) -> Result<usize, Error> {
        let mut removed = 0;
        for path in paths {
            match fs::remove_file(path) {
                Ok(()) => removed += 1,
                Err(error) if folder::vanished(&error) => {}
                Err(error) => return Err(Error::writing(&self.folder)(error)),
            }
        }
        Ok(removed)
    }
}

fn is_abandoned(temporary: &Path) -> bool {
    let modified = fs::metadata(temporary).and_then(|metadata| metadata.modified());
    modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > ABANDONED_AFTER))
}

/// The healthy contents of a store.
struct Census {
    runs: FxHashMap<Hash, Run>,
    duplicates: usize,
    conflicts: BTreeMap<Hash, Conflict>,
    survey: Survey,
}

/// What all the copies of one run hold between them.
struct Run {
    digest: Hash,
    /// Of the copy with the most metrics.
    source: Arc<Source>,
    attachments: Vec<Attachment>,
}

impl Census {
    fn take(folder: &Path) -> Result<Self, Error> {
        let mut runs = FxHashMap::<Hash, Run>::default();
        let (mut duplicates, mut conflicts) = (0, BTreeMap::new());
        let count = |Record { hash, digest, source, attachments, .. }| {
            let copy = Run { digest, source, attachments };
            match runs.entry(hash) {
                Entry::Vacant(unseen) => _ = unseen.insert(copy),
                Entry::Occupied(run) if run.get().digest != digest => {
                    conflicts.insert(hash, run.get().conflict(hash, &copy));
                }
                Entry::Occupied(mut run) => {
                    duplicates += 1;
                    run.get_mut().absorb(copy);
                }
            }
        };
        let survey = folder::read_records(folder, |_| true, Check::Everything, count)?;
        Ok(Self { runs, duplicates, conflicts, survey })
    }

    fn refuse_conflicts(&self) -> Result<(), Error> {
        match self.conflicts.values().next() {
            Some(conflict) => Err(Error::Conflict(Box::new(conflict.clone()))),
            None => Ok(()),
        }
    }
}

impl Run {
    fn metric_count(&self) -> usize {
        self.source.layout.metrics.len()
    }

    fn absorb(&mut self, copy: Self) {
        if copy.metric_count() > self.metric_count() {
            self.source = copy.source;
        }
        add_attachments(&mut self.attachments, copy.attachments);
    }

    fn is_best_copy(&self, record: &Record) -> bool {
        record.digest == self.digest && record.values.len() >= self.metric_count()
    }

    fn adds_to(&self, held: &Self) -> bool {
        let is_held = |name| held.attachments.iter().any(|other| other.name() == name);
        self.metric_count() > held.metric_count()
            || !self.attachments.iter().map(Attachment::name).all(is_held)
    }

    fn conflict(&self, hash: Hash, other: &Self) -> Conflict {
        let packs = [self, other].map(|run| run.source.pack.to_path_buf());
        Conflict { hash, digests: [self.digest, other.digest], packs }
    }
}
