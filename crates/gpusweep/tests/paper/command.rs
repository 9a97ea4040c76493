//! The command, on a paper small enough to work by hand.

use crate::common::Scratch;

const HEADER: &str = "spec,label,trace,mean_jct_s,makespan_s,p99_jct_s,tolerance\n";

/// Two jobs on one GPU: the mean JCT is 110 s in arrival order, and 70 s with the short one first.
fn paper(published: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("data/two.csv", "job_id,submit_s,duration_s,gpus\na,0,100,1\nb,0,20,1\n");
    scratch.write(
        "study/order.toml",
        "name = 'order'
         [base]
         workload.trace = 'two.csv'
         cluster.gpus_per_node = 1
         cluster.nodes = 1
         [[case]]
         label = 'FIFO'
         [[case]]
         label = 'SJF'
         policy = 'sjf'
         [[case]]
         label = 'Both'
         grid.policy = ['fifo', 'sjf']",
    );
    scratch.write("study/published.csv", published);
    scratch
}

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

#[test]
fn each_row_is_shown_beside_its_run() {
    let rows = "order.toml,FIFO,two.csv,100,120,150,0.11\norder.toml,SJF,two.csv,140,,,\n";
    let scratch = paper(&format!("\u{feff}# A credit.\n{HEADER}{rows}").replace('\n', "\r\n"));
    let ran = scratch.ok(&["paper", "study"]).says("1 of 1 rows met the tolerance; 1 have none");
    let lines: Vec<_> = ran.stdout.lines().skip(1).map(words).collect();
    let first = "order FIFO two mean_jct_s 110 100 +10.000% 11% ok +0.000% -20.000%";
    assert_eq!(lines[0][..11], words(first));
    assert_eq!(lines[1][..11], words("order SJF two mean_jct_s 70 140 -50.000% - - - -"));
    scratch.ok(&["show", lines[1][11]]).prints("sjf");
    assert!(scratch.path("results/order/figures/overview.png").exists());
    scratch.ok(&["paper", "study"]).says("0 runs simulated");
}

#[test]
fn a_miss_on_either_side_fails_the_command_after_the_table() {
    for published in [100, 122] {
        let scratch = paper(&format!("{HEADER}order.toml,FIFO,two.csv,{published},,,0.09\n"));
        scratch.run(&["paper", "study"]).exits(1).prints("MISSED").says("1 of 1 rows missed");
    }
}

#[test]
fn a_bad_row_is_refused_before_anything_runs() {
    for (row, cause) in [
        (
            "order.toml,LIFO,two.csv,100,,,0.1",
            "line 2: in order.toml, label `LIFO`, trace `two.csv` matches no run",
        ),
        ("order.toml,FIFO,,100,,,0.1", "no trace matches no run"),
        ("order.toml,Both,two.csv,100,,,0.1", "more than one run; add the column `policy`"),
        ("order.toml,FIFO,two.csv,,,,0.1", "no published value"),
        ("order.toml,FIFO,two.csv,inf,,,0.1", "`mean_jct_s` is `inf`, not a number"),
        ("order.toml,FIFO,two.csv,100,,,NaN", "a tolerance of 0 or more"),
        ("order.toml,FIFO,two.csv,100,,,3%", "line 2: `3%` is not a tolerance"),
        ("other.toml,FIFO,two.csv,100,,,0.1", "other.toml"),
        ("", "there are no rows"),
    ] {
        let scratch = paper(&format!("{HEADER}{row}\n"));
        scratch.run(&["paper", "study"]).exits(2).says(cause);
        assert!(!scratch.path("results").exists());
    }
    // Otherwise a misspelt column would turn every check off.
    let misspelt = paper("spec,label,trace,mean_jct_s,tolerence\norder.toml,FIFO,two.csv,1,0.1\n");
    misspelt.run(&["paper", "study"]).exits(2).says("did you mean `tolerance`?");
}

#[test]
fn a_newcomer_is_told_each_next_step() {
    let scratch = Scratch::new();
    scratch.run(&["paper"]).exits(2).says("gpusweep init muri-sigcomm22");
    let wrote = scratch.ok(&["init", "muri-sigcomm22"]);
    wrote.says("    gpusweep fetch muri\n    gpusweep paper muri-sigcomm22\n");
    scratch.run(&["paper"]).exits(2).says("gpusweep fetch muri");
}

#[test]
fn a_label_stays_text_on_a_terminal_and_in_markdown() {
    let scratch = paper(&format!("{HEADER}order.toml,<b>*a*|\u{1b}c,two.csv,110,,,\n"));
    scratch
        .run(&["paper", "study"])
        .exits(2)
        .says("`<b>*a*|\u{fffd}c`, trace `two.csv` matches no run");
    let spec = scratch.read_text("study/order.toml").replace("'FIFO'", r#""<b>*a*|\u001bc""#);
    scratch.write("study/order.toml", spec);
    scratch.ok(&["paper", "study"]).prints(" <b>*a*|\u{fffd}c ");
    scratch.ok(&["paper", "study", "--markdown"]).prints(r"| &lt;b>\*a\*\| c |");
}

/// On one GPU in arrival order, the mean JCT is 110 s on `two` and 30 s on `short`; on two GPUs, 60
/// s and 20 s.
fn grid(published: &str) -> Scratch {
    let scratch = paper(published);
    scratch.write("data/short.csv", "job_id,submit_s,duration_s,gpus\na,0,20,1\nb,0,20,1\n");
    scratch.write(
        "study/grid.toml",
        "base.cluster.gpus_per_node = 1
         grid.workload.trace = ['two.csv', 'short.csv']
         grid.cluster.nodes = [1, 2]",
    );
    scratch
}

#[test]
fn a_row_picks_by_any_key_and_a_star_averages() {
    let scratch = grid(
        "spec,workload.trace,cluster.nodes,mean_jct_s,note
         grid.toml,short.csv,2.0,20,real cluster
         grid.toml,*.csv,1,70,
         grid.toml,two.csv,*,85,",
    );
    let ran = scratch.ok(&["paper", "study"]);
    let lines: Vec<_> = ran.stdout.lines().skip(1).map(words).collect();
    let ours: Vec<_> = lines.iter().map(|line| line[4]).collect();
    assert_eq!(ours, ["20", "70", "85"]);
    assert!(lines[0].ends_with(&["real", "cluster"]) && lines[1][9].ends_with("+1"), "{lines:?}");
}

#[test]
fn each_value_has_its_own_unit_and_tolerance() {
    let header = "spec,trace,cluster.nodes,mean_jct_h,gpu_allocation_percent,tolerance,tolerance.gpu_allocation_percent";
    let run = |row: &str| grid(&format!("{header}\n{row}\n")).run(&["paper", "study"]);
    // Two GPUs are held for 120 of 200 GPU-seconds.
    let met = run("grid.toml,two.csv,2,0.0167,59.5,0.01,0.5 abs").exits(0).says("2 of 2 rows met");
    let last = words(met.stdout.lines().last().unwrap());
    assert_eq!(last[3..9], words("gpu_allocation_percent 60 59.5 +0.500 ±0.5 ok"));
    run("grid.toml,two.csv,2,0.0167,59.5,0.01,0.4 abs").exits(1).says("1 of 2 rows missed");
    run("grid.toml,two.csv,2,,59.5,0.01,0.4 abs").exits(2).says("has two tolerances");
}

#[test]
fn a_checked_value_that_no_run_gives_is_missed() {
    let scratch = grid("spec,trace,cluster.nodes,cost,tolerance\ngrid.toml,two.csv,1,5,100\n");
    scratch.run(&["paper", "study"]).exits(1).prints("MISSED");
}

#[test]
fn seeds_are_averaged_and_overload_is_marked() {
    let scratch = paper("spec,workload.load,mean_jct_s\nload.toml,0.2,1\nload.toml,5,1\n");
    scratch.write("study/load.toml", "grid.workload.load = [0.2, 5]\ngrid.seed = [1, 2, 3]");
    let ran = scratch.ok(&["paper", "study"]);
    let lines: Vec<_> = ran.stdout.lines().skip(1).map(words).collect();
    assert!(lines[0].last().unwrap().ends_with("+2"), "{lines:?}");
    assert_eq!(lines[1].last(), Some(&"overloaded"));
    let summary =
        scratch.ok(&["run", "study/load.toml", "--json", "--metric", "mean_jct_s"]).json();
    let mean = summary["summary"][1]["mean_jct_s_mean"].as_f64().unwrap();
    assert_eq!(lines[1][3], format!("{mean:.0}"));
}

#[test]
fn quick_simulates_only_its_rows_and_record_writes_what_is_committed() {
    let scratch = grid(
        "spec,trace,cluster.nodes,mean_jct_s,tolerance,quick
         grid.toml,two.csv,1,110,0,yes
         grid.toml,two.csv,2,60,0,",
    );
    scratch.ok(&["paper", "--quick"]).says("1 run simulated").says("1 of 1 rows met");
    assert!(!scratch.path("results/grid").exists());
    let ran = scratch.ok(&["paper", "--markdown", "--record", "kept"]).says("3 runs simulated");
    assert_eq!(scratch.read_text("kept/papers/study.md"), ran.stdout);
    scratch.ok(&["verify", "kept/manifests/grid.json", "--rerun"]);
}

#[test]
fn a_miss_in_one_paper_does_not_stop_the_next() {
    let scratch = paper(&format!("{HEADER}order.toml,FIFO,two.csv,1,,,0\n"));
    scratch.write("then/other.toml", "base.workload.trace = 'two.csv'");
    scratch.write("then/published.csv", "spec,mean_jct_s,tolerance\nother.toml,60,0\n");
    scratch
        .run(&["paper"])
        .exits(1)
        .says("study: 1 of 1 rows missed")
        .says("then: 1 of 1 rows met");
}

#[test]
fn a_row_may_be_about_one_group_of_a_breakdown() {
    let run = |published: &str| {
        let scratch = paper(published);
        let jobs = "submit_s,duration_s,gpus,user\n0,100,1,ann\n0,100,1,ann\n0,100,1,bob\n";
        scratch.write("data/users.csv", jobs);
        scratch.write(
            "study/users.toml",
            "base = { workload.trace = 'users.csv', policy = 'fair-share' }",
        );
        scratch.run(&["paper", "study", "--quick"])
    };
    let rows = "users.toml,ann,2,0\nusers.toml,bob,1,0\nusers.toml,,3,0\n";
    run(&format!("spec,by.user,jobs,tolerance\n{rows}")).exits(0).says("3 of 3 rows met");
    run(&format!("spec,by.user,jobs,tolerence\n{rows}")).exits(2).says("no `tolerence` by `user`");
    run("spec,by.user,jobs,tolerance\nusers.toml,cy,2,9\n").exits(1).prints("MISSED");
}
