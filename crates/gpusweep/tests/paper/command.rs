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
    assert_eq!(lines[0][..10], words("order two FIFO 110 100 +10.000% 11% ok +0.000% -20.000%"));
    assert_eq!(lines[1][..10], words("order two SJF 70 140 -50.000% - - - -"));
    scratch.ok(&["show", lines[1][10]]).prints("sjf");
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
        ("order.toml,LIFO,two.csv,100,,,0.1", "`LIFO` on two.csv matches no run"),
        ("order.toml,FIFO,,100,,,0.1", "on the synthetic workload matches no run"),
        ("order.toml,Both,two.csv,100,,,0.1", "matches more than one run"),
        ("order.toml,FIFO,two.csv,0,,,0.1", "needs positive times"),
        ("order.toml,FIFO,two.csv,100,,,NaN", "a tolerance of 0 or more"),
        ("order.toml,FIFO,two.csv,100,,,3%", "line: 2"),
        ("other.toml,FIFO,two.csv,100,,,0.1", "other.toml"),
        ("", "there are no rows"),
    ] {
        let scratch = paper(&format!("{HEADER}{row}\n"));
        scratch.run(&["paper", "study"]).exits(2).says(cause);
        assert!(!scratch.path("results").exists());
    }
    // Otherwise a misspelt column would turn every check off.
    let misspelt = paper("spec,label,trace,mean_jct_s,tolerence\norder.toml,FIFO,two.csv,1,0.1\n");
    misspelt.run(&["paper", "study"]).exits(2).says("tolerence");
}

#[test]
fn a_newcomer_is_told_each_next_step() {
    let scratch = Scratch::new();
    scratch.run(&["paper"]).exits(2).says("gpusweep init muri-sigcomm22");
    scratch.ok(&["init", "muri-sigcomm22"]);
    scratch.run(&["paper"]).exits(2).says("gpusweep fetch muri");
}

#[test]
fn a_label_stays_text_on_a_terminal_and_in_markdown() {
    let scratch = paper(&format!("{HEADER}order.toml,<b>*a*|\u{1b}c,two.csv,110,,,\n"));
    scratch.run(&["paper", "study"]).exits(2).says("`<b>*a*|\u{fffd}c` on two.csv matches no run");
    let spec = scratch.read_text("study/order.toml").replace("'FIFO'", r#""<b>*a*|\u001bc""#);
    scratch.write("study/order.toml", spec);
    scratch.ok(&["paper", "study"]).prints(" <b>*a*|\u{fffd}c ");
    scratch.ok(&["paper", "study", "--markdown"]).prints(r"| &lt;b>\*a\*\| c |");
}
