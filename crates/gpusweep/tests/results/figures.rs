//! Figures of real runs, and a paper that includes one.

use std::process::Command;

use crate::common::{Ran, Scratch};

/// One node of two GPUs. Under `srtf`, `short` preempts `long` at 10 s.
fn swept(spec: &str) -> Scratch {
    let scratch = Scratch::new();
    let jobs = "job_id,submit_s,duration_s,gpus\nlong,0,100,2\nshort,10,20,1\n";
    scratch.write("jobs.csv", jobs);
    scratch.write("later_jobs.csv", jobs.replace(",10,", ",50,"));
    let base = "[base]\ncluster = { nodes = 1, gpus_per_node = 2 }\noverhead.restart_s = 0";
    scratch.write("s.toml", format!("{spec}\n{base}"));
    scratch.ok(&["run", "s.toml"]);
    scratch
}

const SRTF: &str = "grid = { policy = 'srtf', workload.trace = 'jobs.csv' }";

#[test]
fn a_schedule_has_each_stay_of_each_job_also_from_the_store() {
    let scratch = swept(&format!("{SRTF}\nfigure = [{{ kind = 'schedule' }}]"));
    let expected = "job_id,node,gpus,start_s,end_s,preempted\n\
                    long,0,0 1,0,10,true\nshort,0,0,10,30,false\nlong,0,0 1,30,120,false\n";
    assert_eq!(scratch.read_text("results/s/figures/figure-1.csv"), expected);
    scratch.ok(&["run", "results/s/manifest.json", "--out", "again"]);
    assert!(
        scratch.read("again/figures/figure-1.pdf")
            == scratch.read("results/s/figures/figure-1.pdf")
    );
}

#[test]
fn a_cdf_of_waits_needs_no_table_of_jobs_in_the_output() {
    let scratch = swept(&format!("{SRTF}\nfigure = [{{ kind = 'cdf', metric = 'wait_s' }}]"));
    assert_eq!(
        scratch.read_text("results/s/figures/figure-1.csv").lines().skip(1).collect::<Vec<_>>(),
        ["wait_s,0,0.5,false", "wait_s,20,1,false"]
    );
    assert!(!scratch.path("results/s/jobs.parquet").exists());
}

#[test]
fn a_sampled_sweep_is_drawn_as_a_scatter() {
    let scratch = Scratch::new();
    let sample = "[sample]\npoints = 8\nworkload.arrivals_per_hour = { from = 1, to = 8 }";
    scratch.write("s.toml", format!("base.workload.jobs = 20\n{sample}"));
    scratch.ok(&["run", "s.toml"]);
    let csv = scratch.read_text("results/s/figures/overview.csv");
    assert_eq!(csv.matches(",workload_arrivals_per_hour,").count(), 8, "{csv}");
}

#[test]
fn init_writes_the_notebook_and_never_overwrites() {
    let scratch = Scratch::new();
    scratch.ok(&["init", "notebook"]).prints("explore.ipynb");
    let notebook: serde_json::Value =
        serde_json::from_slice(&scratch.read("explore.ipynb")).unwrap();
    assert!(notebook["cells"][0]["source"].as_str().unwrap().starts_with("# A sweep's runs"));
    assert_eq!(notebook["cells"][1]["cell_type"], "code");
    scratch.write("explore.ipynb", "mine");
    scratch.run(&["init", "notebook"]).exits(2).says("already exists");
    assert_eq!(scratch.read_text("explore.ipynb"), "mine");
}

#[test]
#[ignore = "needs pdflatex and poppler"]
fn a_paper_with_a_figure_and_each_table_compiles() {
    let scratch = swept(
        "grid.workload.trace = ['jobs.csv', 'later_jobs.csv']
         case = [{ label = 'FIFO', policy = 'fifo' }, { label = '[ours] 5% & #1_a', policy = 'srtf' }]
         output.baseline = 'FIFO'
         figure = [{ kind = 'bar', x = 'workload.trace', width = 'column', y_label = 'Time taken' }]",
    );
    let options = ["results/s", "--format", "latex", "--metric", "mean_jct_s"];
    let mut tables = String::new();
    for command in [
        &["export"][..],
        &["export", "--runs"],
        &["export", "--pivot", "workload.trace"],
        &["compare"],
    ] {
        tables += &(scratch.ok(&[command, &options].concat()).stdout + "\n");
    }
    scratch.run(&["export", "results/s", "--pivot", "label"]).exits(2).says("--format latex");
    scratch.write("tables.tex", tables);
    scratch.write(
        "paper.tex",
        r"\documentclass{article}\usepackage{graphicx}\begin{document}
          \includegraphics{results/s/figures/figure-1.pdf}\par\tiny\input{tables}\end{document}",
    );
    let run = |program: &str, args: &[&str]| {
        let output = Command::new(program).args(args).current_dir(scratch.root()).output();
        let ran = Ran::from(output.expect(program));
        assert_eq!(ran.code, Some(0), "{}{}", ran.stdout, ran.stderr);
        ran
    };
    run("pdflatex", &["-interaction=nonstopmode", "-halt-on-error", "paper.tex"]);
    run("pdftotext", &["paper.pdf", "-"])
        .prints("Time taken")
        .prints("Mean JCT (s)")
        .prints("5% & #1");
    let fonts = run("pdffonts", &["results/s/figures/figure-1.pdf"]).stdout;
    let [font] = fonts.lines().skip(2).collect::<Vec<_>>()[..] else { panic!("{fonts}") };
    assert!(font.contains("DejaVuSans") && font.contains("yes yes yes"), "{fonts}");
}
