//! Many `[[exclude]]` tables at once.

use std::fmt::Write;

use crate::parse;

#[test]
fn many_tables_drop_just_what_each_would_alone() {
    let grid = "case = [{ label = 'a' }, { label = 'b', cpus = 4 }, {}]\n\
        [grid]\nseed = { from = 1, to = 40 }\npolicy = ['fifo', 'srtf']\n\
        dlas.limits = [[1], [1, 2]]\nantman.util_threshold = [0.1, 0.3]\n";
    // Each condition, with whether it holds for a point's case, seed, policy, limits and threshold.
    type Holds = fn([usize; 5]) -> bool;
    let conditions: [&[(&str, Holds)]; 6] = [
        &[("label = 'b'", |p| p[0] == 1), ("label = ['a', 'b']", |p| p[0] < 2)],
        &[("cpus = 'unlimited'", |p| p[0] != 1), ("cluster.nodes = 8", |_| true)],
        &[
            ("seed = [3, 7.0]", |p| p[1] == 2 || p[1] == 6),
            ("seed = { from = 39, to = 1e9 }", |p| p[1] > 37),
        ],
        &[("policy = 'shortest'", |p| p[2] == 1), ("workload.user = 'ana'", |_| false)],
        &[("dlas.limits = [1, 2]", |p| p[3] == 1)],
        &[("antman.util_threshold = { from = 0, to = 0.9, step = 0.3 }", |p| p[4] == 1)],
    ];
    let mut state: u64 = 1;
    let mut draw = |below: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % below
    };
    for _ in 0..50 {
        let mut text = grid.to_owned();
        let mut tables: Vec<Vec<Holds>> = Vec::new();
        for _ in 0..6 {
            text += "[[exclude]]\n";
            let mut table = Vec::new();
            for (at, choices) in conditions.iter().enumerate() {
                // Every table names some seeds, so that points are left.
                if at == 2 || draw(2) == 0 {
                    let (line, holds) = choices[draw(choices.len())];
                    writeln!(text, "{line}").unwrap();
                    table.push(holds);
                }
            }
            tables.push(table);
        }
        let is_kept = |&at: &usize| {
            let point = [at / 320, at / 8 % 40, at / 4 % 2, at / 2 % 2, at % 2];
            !tables.iter().any(|table| table.iter().all(|holds| holds(point)))
        };
        let kept: Vec<usize> = parse(&text, &[]).unwrap().points().map(|p| p.index).collect();
        assert_eq!(kept, (0..960).filter(is_kept).collect::<Vec<_>>(), "{text}");
    }
}

#[test]
fn thousands_of_tables_each_drop_their_point() {
    let mut text =
        "[grid]\npolicy = ['fifo', 'srtf']\nseed = { from = 1, to = 50_000 }\n".to_owned();
    for seed in (10..=50_010).step_by(10) {
        writeln!(text, "[[exclude]]\npolicy = 'srtf'\nseed = {seed}").unwrap();
    }
    let spec = parse(&text, &[]).unwrap();
    assert_eq!((spec.points().count(), spec.warnings().len()), (95_000, 1));
}
