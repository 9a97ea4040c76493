//! Which points each shard has. A run's shard follows from its hash, so without this list every task
//! would have to plan the whole sweep to find its own part.
//!
//! The file is little-endian `u32`s: the number of shards, the position at which each one's points
//! start and that of the end, then the points.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;

use crate::cli::{Error, Result};
use crate::sweep::{Runner, Shard, SpecSource, Sweep};

const WORD: u64 = size_of::<u32>() as u64;

pub(super) fn encode(sweep: &Sweep, shards: u32) -> Vec<u8> {
    let mut by_shard = vec![Vec::new(); shards as usize];
    for (hash, run) in sweep.hashes().iter().zip(&sweep.plan.runs) {
        by_shard[Shard::of(hash, shards) as usize].push(run.point);
    }
    let mut position = shards + 2;
    let mut words = vec![shards, position];
    for points in &by_shard {
        position += points.len() as u32;
        words.push(position);
    }
    words.iter().chain(by_shard.iter().flatten()).flat_map(|word| word.to_le_bytes()).collect()
}

/// The runs of `shard` alone, by the list at `path`.
pub(crate) fn open_shard(
    runner: &Runner,
    source: &SpecSource,
    shard: Shard,
    path: &Path,
) -> Result<Sweep> {
    let points = decode(path, shard).map_err(|cause| Error::cannot_read(path, cause))?;
    let sweep = Sweep::open_part(runner, source, &points)?;
    if sweep.runs_of(shard).len() != points.len() {
        let path = path.display();
        return Err(Error::failed(format!("{path} does not list this sweep's runs; submit again")));
    }
    Ok(sweep)
}

fn decode(path: &Path, shard: Shard) -> io::Result<Vec<u32>> {
    let (index, count) = shard.index_and_count();
    let mut file = File::open(path)?;
    if words(&mut file, 0, 1)? != [count] {
        return Err(io::Error::other(format!("it is not a list of {count} shards")));
    }
    let bounds = words(&mut file, index + 1, 2)?;
    words(&mut file, bounds[0], bounds[1].checked_sub(bounds[0]).ok_or(ErrorKind::InvalidData)?)
}

fn words(file: &mut File, first: u32, count: u32) -> io::Result<Vec<u32>> {
    file.seek(SeekFrom::Start(WORD * u64::from(first)))?;
    let mut bytes = Vec::new();
    let length = WORD * u64::from(count);
    if file.take(length).read_to_end(&mut bytes)? as u64 != length {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    Ok(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
}
