//! Many processes on one store.

use super::*;

#[test]
fn sixteen_overlapping_sweeps_share_a_store_while_gc_runs() {
    let scratch = unswept();
    fs::create_dir_all(scratch.path(STORE)).unwrap();
    let mut sweeps: Vec<_> = (0..16)
        .map(|number| {
            let (out, file) = (format!("out-{number}"), format!("grid-{number}/grid.toml"));
            let mut args = vec!["run", "grid.toml", "--threads", "2", "--out", &out];
            // Every fourth has the whole grid and writes tables, reading attachments as it goes.
            if number % 4 != 0 {
                let seeds = format!("from = {}, to = {}", number / 2 + 1, number / 2 + 9);
                scratch.write(&file, SPEC.replace("from = 1, to = 16", &seeds));
                args = vec!["run", &file, "--threads", "2", "--shard", "0/1"];
            }
            args.extend((number % 3 == 0).then_some("--fresh"));
            Running::start(scratch.command(&args))
        })
        .collect();

    let mut rewrites = 0;
    let mut is_last_round = false;
    while !is_last_round {
        is_last_round = sweeps.iter_mut().all(Running::has_ended);
        for gc in [(); 2].map(|()| Running::start(scratch.command(&["gc"]))) {
            let ran = gc.wait().exits(0);
            assert_eq!(ran.stderr, "");
            rewrites += usize::from(ran.stdout.contains("old pack"));
        }
    }
    assert!(rewrites > 0);
    for (number, sweep) in sweeps.into_iter().enumerate() {
        let ran = sweep.wait().exits(0);
        assert!(!ran.stderr.contains(".pack"), "{}", ran.stderr);
        if number % 4 == 0 {
            assert_same(&files(&scratch.path(&format!("out-{number}"))), &CLEAN.output);
        }
    }
    assert!(contents(&scratch.path(STORE)) == CLEAN.contents);
    assert_eq!(simulated(&finish(&scratch)), 0);
}

#[test]
fn a_store_of_more_packs_than_may_be_open_is_read_and_compacted() {
    let scratch = unswept();
    for shard in 0..64 {
        scratch.ok(&["run", "grid.toml", "--threads", "1", "--shard", &format!("{shard}/64")]);
    }
    for (copy, bytes) in files(&scratch.path(STORE)).values().cycle().take(100).enumerate() {
        scratch.write(&format!("{STORE}/copy-{copy}.pack"), bytes);
    }
    let limited = |args| disk::after(&scratch, "ulimit -n 40", args).exits(0);
    assert_eq!(simulated(&limited(&["run", "grid.toml", "--json"])), 0);
    assert_same(&files(&scratch.path(OUT)), &CLEAN.output);
    limited(&["gc"]);
    assert_eq!(files(&scratch.path(STORE)).len(), 1);
    assert!(contents(&scratch.path(STORE)) == CLEAN.contents);
}
