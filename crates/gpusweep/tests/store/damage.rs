//! Files in the store that are not what they should be.

use gpusweep_store::{NewRecord, Provenance};

use super::*;

/// Returns how many runs the damage cost.
fn survives(damage: impl FnOnce(&mut Vec<u8>)) -> u64 {
    let (scratch, pack) = swept();
    let mut bytes = scratch.read(&pack);
    damage(&mut bytes);
    scratch.write(&pack, bytes);

    let message = format!("{pack} is damaged");
    scratch.run(&["verify"]).exits(1).says(&message).says("gpusweep gc");
    let ran = finish(&scratch).says(&message).says("gpusweep gc");
    assert_eq!(ran.stderr.matches(&message).count(), 1, "{}", ran.stderr);
    scratch.ok(&["gc"]).says(&pack);
    scratch.ok(&["verify"]);
    assert!(contents(&scratch.path(STORE)) == CLEAN.contents);
    simulated(&ran)
}

#[test]
fn a_truncated_pack_costs_only_the_runs_after_the_cut() {
    let lost = survives(|bytes| bytes.truncate(bytes.len() / 2));
    assert!((RUNS / 3..RUNS * 2 / 3).contains(&lost), "{lost}");
}

#[test]
fn a_flipped_bit_costs_one_run() {
    let lost = survives(|bytes| {
        let middle = bytes.len() / 2;
        bytes[middle] ^= 0x10;
    });
    assert_eq!(lost, 1);
}

#[test]
fn stray_files_and_newer_packs_are_reported_and_kept() {
    let (scratch, pack) = swept();
    let mut newer = scratch.read(&pack);
    scratch.write(&format!("{STORE}/copy.pack"), &newer);
    let stray = format!("{STORE}/notes.txt");
    scratch.write(&stray, "mine");
    scratch.ok(&["verify"]).says(&format!("{stray} is not a pack")).says("move it");

    newer[8..16].copy_from_slice([2u32.to_le_bytes(), (!2u32).to_le_bytes()].as_flattened());
    let newer_path = format!("{STORE}/{}.pack", "f".repeat(32));
    scratch.write(&newer_path, &newer);
    let message = format!("{newer_path} has the newer pack format 2");
    scratch.run(&["verify"]).exits(1).says(&message).says("upgrade");
    scratch.ok(&["gc"]).says(&message).says(&stray).prints("2 old packs");
    assert_eq!(simulated(&finish(&scratch).says(&message).says(&stray)), 0);
    assert!(scratch.read(&newer_path) == newer);
    assert_eq!(scratch.read_text(&stray), "mine");
}

#[test]
fn a_hash_with_two_digests_stops_everything_until_it_is_dropped() {
    let (scratch, pack) = swept();
    let hash = *CLEAN.contents.keys().next().unwrap();
    let writer = Store::new(scratch.path("rival")).writer(Provenance::new("0.0.1", "")).unwrap();
    writer.put(&NewRecord::new(hash, "", [0; 32], &[])).unwrap();
    writer.finish().unwrap();
    let hex = blake3::Hash::from_bytes(hash).to_string();
    let refused = |args: &[&str]| {
        scratch.run(args).exits(1).says(&hex).says(&pack).says("gc --drop-conflicts");
    };

    refused(&["merge", "rival"]);
    scratch.ok(&["verify"]);
    for bytes in files(&scratch.path("rival")).values() {
        scratch.write(&format!("{STORE}/rival.pack"), bytes);
    }
    refused(&["run", "grid.toml"]);
    refused(&["verify"]);
    refused(&["gc"]);
    scratch.ok(&["gc", "--drop-conflicts"]).prints("1 conflicting run");
    assert_eq!(simulated(&finish(&scratch)), 1);
}
