//! `verify`, `merge` and `gc`: the operations on a whole store.
//!
//! Each takes a census. Copying then reads the packs a second time, so memory holds one record's
//! attachments at most.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::access::Readers;
use crate::census::{Census, Runs};
use crate::folder::{self, Survey};
use crate::pack::{Check, Draft, format};
use crate::record::Attachment;
use crate::{Conflict, Error, Keep, NewRecord, Problem, ProblemKind, Record, Store};

/// A live writer touches its temporary file at least twice a minute. The rest is room for clocks
/// that disagree and for jobs that are suspended.
const ABANDONED_AFTER: Duration = Duration::from_secs(60 * 60);

/// What [`Store::verify`] found.
#[derive(Debug)]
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
pub struct Merged {
    /// Runs that were new, or that brought something which the store lacked.
    pub added: usize,
    pub already_present: usize,
    /// What could not be read in the other store.
    pub problems: Vec<Problem>,
}

/// What [`Store::gc`] did.
#[derive(Debug)]
pub struct Compacted {
    /// Those that the store had, but for conflicting ones.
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

    /// Whether the folder has files but no pack, and so is probably not a store. Reads no record.
    pub fn holds_only_strays(&self) -> Result<bool, Error> {
        let Survey { packs, problems, .. } =
            folder::read_records(&self.folder, |_| false, Check::Attachments(&[]), drop)?;
        let is_stray = |problem: &Problem| problem.kind == ProblemKind::Stray;
        Ok(packs.is_empty() && !problems.is_empty() && problems.iter().all(is_stray))
    }

    /// Adds what `others` hold and this store lacks, as one pack, and says what came from each. They
    /// are only read. Nothing is added if one of their runs has another digest in any of the stores.
    pub fn merge(&self, others: &[Store]) -> Result<Vec<Merged>, Error> {
        let mut ours = Census::take(&self.folder)?;
        let (mut merged, mut wanted) = (Vec::new(), Vec::new());
        for other in others {
            // A mistyped path must not pass for an empty store.
            fs::read_dir(&other.folder).map_err(Error::reading(&other.folder))?;
            let mut theirs = Census::take(&other.folder)?;
            let offered = theirs.runs.len();
            theirs.runs.retain(|&hash, run| {
                let is_new = ours.runs.get(&hash).is_none_or(|held| run.adds_to(held));
                ours.add(hash, run.clone());
                theirs.conflicts.extend(ours.conflicts.remove_entry(&hash));
                is_new
            });
            theirs.refuse_conflicts()?;
            let (added, problems) = (theirs.runs.len(), theirs.survey.problems);
            merged.push(Merged { added, already_present: offered - added, problems });
            wanted.push((other, theirs.runs));
        }
        wanted.retain(|(_, runs)| !runs.is_empty());
        if !wanted.is_empty() {
            self.write_pack(self.new_draft()?, wanted)?;
        }
        Ok(merged)
    }

    /// Rewrites the healthy records without duplicates, and then removes the packs that it read and
    /// the temporary files of dead writers. Others may use the store meanwhile.
    ///
    /// Packs that the same people can read become one pack, which exactly those people can read.
    pub fn gc(&self, conflicts: Conflicts) -> Result<Compacted, Error> {
        self.compact(conflicts, None)
    }

    /// [`Self::gc`] for the packs of one user, without the runs that are not wanted. A sweep that
    /// runs meanwhile may lose what it has stored.
    pub fn gc_keeping(&self, conflicts: Conflicts, keep: &Keep) -> Result<Compacted, Error> {
        self.compact(conflicts, Some(keep))
    }

    fn compact(&self, conflicts: Conflicts, keep: Option<&Keep>) -> Result<Compacted, Error> {
        let mut census = Census::take(&self.folder)?;
        if conflicts == Conflicts::Refuse {
            census.refuse_conflicts()?;
        }
        let Survey { mut packs, temporaries, problems } = std::mem::take(&mut census.survey);
        let conflicts = std::mem::take(&mut census.conflicts);
        let mut done = Compacted {
            runs: census.runs.len() - conflicts.len(),
            packs_removed: 0,
            duplicates_removed: 0,
            conflicts_removed: conflicts.len(),
            // These go first: on a full disk they may be what makes room.
            temporaries_removed: self
                .remove(temporaries.iter().filter(|path| is_abandoned(path)))?,
            repaired: Vec::new(),
            problems,
        };

        let listed = packs.len();
        packs.retain(|pack| keep.is_none_or(|keep| keep.owns(pack)));
        let by_readers = Readers::of_each(&packs);
        let mut whole = (by_readers.len() == 1 && packs.len() == listed).then_some(census);
        for (readers, mut packs) in by_readers {
            let mut census = match whole.take() {
                Some(census) => census,
                None => {
                    let wanted: BTreeSet<&Path> = packs.iter().map(PathBuf::as_path).collect();
                    let census = Census::of_packs(&self.folder, |pack| wanted.contains(pack))?;
                    let read: BTreeSet<&PathBuf> = census.survey.packs.iter().collect();
                    packs.retain(|pack| read.contains(pack));
                    census
                }
            };
            let held = census.runs.len();
            census.runs.retain(|hash, _| {
                !conflicts.contains_key(hash) && keep.is_none_or(|keep| keep.runs.contains(hash))
            });
            let is_repaired = |problem: &Problem| {
                matches!(problem.kind, ProblemKind::Damaged(_)) && packs.contains(&problem.path)
            };
            let is_sound = census.runs.len() == held && !done.problems.iter().any(is_repaired);
            if is_sound && packs.len() <= 1 && census.duplicates == 0 {
                continue;
            }
            if !census.runs.is_empty() {
                let draft = self.new_draft()?;
                if let Err(cause) = readers.admit(draft.file()) {
                    let kind = ProblemKind::OtherReaders(cause.to_string());
                    done.problems
                        .extend(packs.into_iter().map(|path| Problem { path, kind: kind.clone() }));
                    continue;
                }
                self.write_pack(draft, vec![(self, census.runs)])?;
            }
            done.packs_removed += self.remove(packs.iter())?;
            done.duplicates_removed += census.duplicates;
            let repaired = done.problems.extract_if(.., |problem| is_repaired(problem));
            done.repaired.extend(repaired.map(|problem| problem.path));
        }
        Ok(done)
    }

    fn new_draft(&self) -> Result<Draft, Error> {
        let failed = Error::writing(&self.folder);
        fs::create_dir_all(&self.folder).map_err(&failed)?;
        Draft::create(&self.folder).map_err(&failed)
    }

    /// Seals `draft` with the given runs of each store, or fails leaving nothing.
    fn write_pack(&self, mut draft: Draft, wanted: Vec<(&Store, Runs)>) -> Result<(), Error> {
        for (source, runs) in wanted {
            source.copy(runs, &mut draft, &self.folder)?;
        }
        draft.seal().map(drop).map_err(Error::writing(&self.folder))
    }

    /// `target` is the draft's folder.
    fn copy(&self, mut runs: Runs, draft: &mut Draft, target: &Path) -> Result<(), Error> {
        let mut copied = Ok(());
        let copy = |record: Record| {
            if copied.is_ok()
                && let Entry::Occupied(run) = runs.entry(record.hash)
                && run.get().digest == record.digest
            {
                copied = self.copy_record(&record, &run.remove().attachments, draft, target);
            }
        };
        folder::read_records(&self.folder, |_| true, Check::Attachments(&[]), copy)?;
        copied?;
        let lost = |&hash| Err(Error::Lost { hash, folder: self.folder.clone() });
        runs.keys().min().map_or(Ok(()), lost)
    }

    fn copy_record(
        &self,
        record: &Record,
        attachments: &[Attachment],
        draft: &mut Draft,
        target: &Path,
    ) -> Result<(), Error> {
        let read = |attachment| self.read_attachment(record, attachment);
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
    let is_old = modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > ABANDONED_AFTER));
    // A name alone does not make a file ours.
    let mut start = Vec::new();
    let read = |file: File| file.take(format::MAGIC.len() as u64).read_to_end(&mut start);
    is_old && File::open(temporary).and_then(read).is_ok() && format::MAGIC.starts_with(&start)
}
