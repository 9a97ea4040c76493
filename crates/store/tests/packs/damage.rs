//! Damage costs only the records that it touches, and files that are not ours are left alone.

use gpusweep_store::{Conflicts, ProblemKind};

use super::*;

fn one_pack(runs: &[Run]) -> (TempDir, Store, PathBuf, Vec<u8>) {
    let (scratch, store) = new_store();
    write_pack(&store, runs);
    let path = files(&store).remove(0);
    let bytes = fs::read(&path).unwrap();
    (scratch, store, path, bytes)
}

fn assert_damage_reported(store: &Store, path: &std::path::Path) {
    let problems = store.verify().unwrap().problems;
    let [problem] = &problems[..] else { panic!("{problems:?}") };
    assert!(matches!(problem.kind, ProblemKind::Damaged(_)), "{problem}");
    assert_eq!(problem.path, path);
}

#[test]
fn a_flipped_bit_anywhere_is_reported_and_costs_one_record_at_most() {
    let runs = runs(0..8);
    let (_scratch, store, path, clean) = one_pack(&runs);
    // The header decides whose file it is, so there every bit is tried.
    for bit in (0..128).chain((128..clean.len() * 8).step_by(7)) {
        let mut bytes = clean.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        fs::write(&path, bytes).unwrap();
        let served = served(&store, &runs);
        assert!(served.len() + 1 >= runs.len(), "bit {bit} cost several records");
        assert!(served.iter().all(|run| runs.contains(run)), "bit {bit} changed a record");
        assert_damage_reported(&store, &path);
    }
}

#[test]
fn a_pack_cut_anywhere_serves_the_records_before_the_cut() {
    let runs = runs(0..8);
    let (_scratch, store, path, clean) = one_pack(&runs);
    let mut counts = Vec::new();
    for len in 0..clean.len() {
        fs::write(&path, &clean[..len]).unwrap();
        let served = served(&store, &runs);
        assert_eq!(served, runs[..served.len()]);
        assert_damage_reported(&store, &path);
        counts.push(served.len());
    }
    counts.dedup();
    assert_eq!(counts, Vec::from_iter(0..=runs.len()));
}

#[test]
fn records_after_a_hole_are_found_without_the_index() {
    let runs = runs(0..400);
    let (_scratch, store, path, mut bytes) = one_pack(&runs);
    let middle = bytes.len() / 2;
    bytes[middle..middle + 200].fill(0);
    bytes.pop();
    fs::write(&path, bytes).unwrap();
    let served = served(&store, &runs);
    assert!(served.len() < runs.len());
    assert_eq!((served.first(), served.last()), (runs.first(), runs.last()));
}

#[test]
fn a_pack_inside_an_attachment_is_not_mistaken_for_records() {
    let inner = runs(0..3);
    let (.., inner_bytes) = one_pack(&inner);
    let outer = Run::numbered(9).with_attachments(&[("jobs", &inner_bytes)]);
    let (_scratch, store, path, mut bytes) = one_pack(std::slice::from_ref(&outer));
    let at = bytes.windows(32).position(|window| window == outer.hash).unwrap();
    bytes[at] ^= 1;
    bytes.pop();
    fs::write(&path, bytes).unwrap();
    assert_eq!(store.verify().unwrap().runs, 0);
}

#[test]
fn mangled_packs_never_serve_a_wrong_record_and_gc_keeps_the_rest() {
    let runs = runs(0..40);
    let (.., clean) = one_pack(&runs);
    for seed in 0..60 {
        let mut random = Stream::new(seed, "mangling");
        let mut bytes = clean.clone();
        for _ in 0..=random.below(4) {
            let start = 16 + random.below(bytes.len() - 116);
            let noise: Vec<_> = (0..random.below(100)).map(|_| random.below(256) as u8).collect();
            let replaced = if random.below(3) == 0 { random.below(100) } else { noise.len() };
            bytes.splice(start..start + replaced, noise);
        }
        let (_scratch, store) = new_store();
        fs::create_dir(store.folder()).unwrap();
        fs::write(store.folder().join("mangled.pack"), bytes).unwrap();
        let healthy = served(&store, &runs);
        assert!(healthy.iter().all(|run| runs.contains(run)), "seed {seed}");
        store.gc(Conflicts::Refuse).unwrap();
        assert_eq!(served(&store, &runs), healthy, "seed {seed}");
        assert_eq!(store.verify().unwrap().problems, [], "seed {seed}");
    }
}

#[test]
fn a_healthy_copy_stands_in_for_a_damaged_attachment() {
    let runs = [Run::numbered(0).with_attachments(&[("jobs", b"the rows")])];
    let (_scratch, store, path, mut bytes) = one_pack(&runs);
    let record = store.lookup(&hashes(&runs), &["jobs"]).unwrap().records.remove(0).unwrap();
    let at = bytes.windows(8).position(|window| window == b"the rows").unwrap();
    bytes[at] ^= 1;
    fs::write(&path, bytes).unwrap();

    let message = store.attachment(&record, "jobs").unwrap_err().to_string();
    assert!(message.contains("damaged"), "{message}");
    write_pack(&store, &runs);
    assert_eq!(store.attachment(&record, "jobs").unwrap().unwrap(), b"the rows");
    assert_eq!(store.gc(Conflicts::Refuse).unwrap().repaired, [path]);
    assert_eq!(served(&store, &runs), runs);
}

#[test]
fn newer_packs_and_stray_files_are_reported_and_survive_gc() {
    let runs = runs(0..4);
    let (_scratch, store, _, mut newer) = one_pack(&runs);
    write_pack(&store, &runs);
    newer[8..12].copy_from_slice(&3u32.to_le_bytes());
    newer[12..16].copy_from_slice(&(!3u32).to_le_bytes());
    let path = |name: &str| store.folder().join(name);
    let newer_name = format!("{}.pack", "0".repeat(32));
    fs::write(path(&newer_name), newer).unwrap();
    fs::create_dir(path("folder.pack")).unwrap();
    for name in ["git.pack", "notes.tmp", "notes.txt"] {
        fs::write(path(name), "not ours").unwrap();
    }
    let expected = [
        (path(&newer_name), ProblemKind::NewerFormat(3)),
        (path("folder.pack"), ProblemKind::Stray),
        (path("git.pack"), ProblemKind::Stray),
        (path("notes.tmp"), ProblemKind::Stray),
        (path("notes.txt"), ProblemKind::Stray),
    ];

    let compacted = store.gc(Conflicts::Refuse).unwrap();
    assert_eq!(compacted.packs_removed, 2);
    for problems in [compacted.problems, store.lookup(&[], &[]).unwrap().problems] {
        assert_eq!(Vec::from_iter(problems.into_iter().map(|p| (p.path, p.kind))), expected);
    }
    assert_eq!(served(&store, &runs), runs);
}
