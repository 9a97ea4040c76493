//! `tests/format-1` was written by release 0.1.0. Never rewrite it: every release must read it.

use super::*;

fn fixture() -> Store {
    Store::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-1"))
}

fn contents() -> [Run; 3] {
    let run = |byte, config: &str, mean_jct_s| Run {
        hash: [byte; 32],
        digest: [!byte; 32],
        config: config.to_owned(),
        stalled: None,
        metrics: vec![("jobs".to_owned(), 3.0), ("mean_jct_s".to_owned(), mean_jct_s)],
        attachments: Vec::new(),
    };
    [
        run(0x11, "policy = fifo\nseed = 1\n", 12.5),
        Run {
            stalled: Some("job 2 is stuck".into()),
            ..run(0x22, "policy = fifo\nseed = 2\n", 0.1)
        },
        run(0x33, "policy = srtf\n", 1e9).with_attachments(&[("jobs", b"rows"), ("timeline", b"")]),
    ]
}

#[test]
fn a_store_of_format_1_is_read() {
    assert_eq!(served(&fixture(), &contents()), contents());
    let verified = fixture().verify().unwrap();
    assert_eq!((verified.runs, verified.problems), (3, vec![]));
    let found = fixture().find("22").unwrap().records;
    assert_eq!(*found[0].provenance(), Provenance::new("0.1.0", "4f2a91c"));
}

#[test]
fn what_is_written_changes_only_with_the_format_version() {
    let (_scratch, store) = new_store();
    write_pack(&store, &contents());
    let bytes = |store| fs::read(&files(store)[0]).unwrap();
    assert_eq!(bytes(&store), bytes(&fixture()));
}
