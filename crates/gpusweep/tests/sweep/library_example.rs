use gpusweep::sim::Registry;
use gpusweep::sweep::{Runner, SpecSource};

const SPEC: &str = r#"
[base]
workload.jobs = 200

[grid]
policy = ["fifo", "srtf"]
seed = { from = 1, to = 5 }
"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let runner = Runner::new(Registry::builtin())
        .on_warning(|warning| eprintln!("{warning}"))
        .on_progress(|progress| eprintln!("{} of {} runs", progress.done, progress.runs));

    let sweep = runner.open(&SpecSource::text("study.toml", SPEC).set("cluster.nodes=10"))?;
    sweep.check_output("results/study")?;
    let results = sweep.run()?;

    let summary = results.summary()?;
    let policies = summary.column("policy")?.str()?;
    let means = summary.column("mean_jct_s_mean")?.f64()?;
    for row in 0..summary.height() {
        if let (Some(policy), Some(mean)) = (policies.get(row), means.get(row)) {
            println!("{policy}: a mean JCT of {mean:.0} s");
        }
    }

    results.write("results/study")?;
    Ok(())
}
