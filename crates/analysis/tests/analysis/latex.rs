//! Tables for a paper.

use gpusweep_analysis::{Format, Query, Sheet};
use serde_json::json;

use crate::fixture::{Out, seeded, table};

/// Each policy is the faster on one trace.
fn two_traces() -> Sheet {
    let run = |policy, trace, hours: f64, cost| {
        json!({"policy": policy, "workload.trace": trace, "mean_jct_s": 3600.0 * hours,
               "p95_wait_s": 30.0 * hours, "cost_usd": cost})
    };
    let rows = [
        run("fifo", "data/east_1.csv", 4.0, 7),
        run("srtf", "data/east_1.csv", 2.0, 7),
        run("fifo", "data/west.csv", 10.0, 9),
        run("srtf", "data/west.csv", 12.5, 8),
    ];
    let mut query = Query::default();
    query.metrics = ["mean_jct_s", "p95_wait_s", "cost_usd"].map(Into::into).into();
    Out::of(&table(&[], &rows), "baseline = 'fifo'").results().summary(&query).unwrap()
}

#[test]
fn three_metrics_take_three_columns_with_readable_names_and_the_best_in_bold() {
    let expected = r"% The baseline is fifo.
% In brackets is the ratio to the baseline.
% Bold is the best on its cluster and workload.
{\renewcommand{\arraystretch}{1.25}%
\begin{tabular}{llrrr}
\hline
Policy & Trace & Mean JCT (h) & p95 wait (s) & Cost (USD) \\
\hline
FIFO & east\_1 & 4.0 (1.00$\times$) & 120 (1.00$\times$) & 7.00 (1.00$\times$) \\
SRTF & east\_1 & \textbf{2.0} (0.50$\times$) & \textbf{60} (0.50$\times$) & 7.00 (1.00$\times$) \\
FIFO & west & \textbf{10.0} (1.00$\times$) & \textbf{300} (1.00$\times$) & 9.00 (1.00$\times$) \\
SRTF & west & 12.5 (1.25$\times$) & 375 (1.25$\times$) & \textbf{8.00} (0.89$\times$) \\
\hline
\end{tabular}}
";
    assert_eq!(two_traces().render(Format::Latex), expected);
}

#[test]
fn a_pivot_has_policies_down_and_traces_across() {
    let expected = r"\begin{tabular}{lrr}
\hline
 & \multicolumn{2}{c}{Trace} \\
Policy & east\_1 & west \\
\hline
 & \multicolumn{2}{c}{\textit{Mean JCT (h)}} \\
FIFO & 4.0 (1.00$\times$) & \textbf{10.0} (1.00$\times$) \\
SRTF & \textbf{2.0} (0.50$\times$) & 12.5 (1.25$\times$) \\
\hline
 & \multicolumn{2}{c}{\textit{p95 wait (s)}} \\
";
    let text = two_traces().pivot("workload.trace").unwrap();
    assert!(text.contains(expected), "{text}");
    let refusal = two_traces().pivot("cluster.nodes").unwrap_err().to_string();
    assert!(refusal.ends_with("the rows differ in `policy`, `workload.trace`"), "{refusal}");
}

#[test]
fn a_row_that_ignores_the_pivot_fills_every_column() {
    let rows = [
        json!({"policy": "fifo", "mean_jct_s": 20}),
        json!({"policy": "antman", "antman.util_threshold": 0.5, "mean_jct_s": 10}),
        json!({"policy": "antman", "antman.util_threshold": 1.0, "status": "stalled"}),
    ];
    let sheet = Out::of(&table(&[], &rows), "").results().summary(&Query::default()).unwrap();
    let text = sheet.pivot("antman_util_threshold").unwrap();
    assert!(
        text.contains("FIFO & 20.0 & 20.0 \\\\\nAntMan & \\textbf{10.0} & -- \\\\\n"),
        "{text}"
    );
}

#[test]
fn a_mean_has_the_reach_of_its_interval_and_a_dagger_if_overloaded() {
    let rows = seeded(json!({"policy": "fifo", "overloaded": true}), &[100.0, 110.0, 90.0, 120.0]);
    let sheet = Out::of(&table(&[], &rows), "").results().summary(&Query::default()).unwrap();
    let end = |name: &str| sheet.frame()[name].f64().unwrap().get(0).unwrap();
    let (up, down) = (end("mean_jct_s_ci_high") - 105.0, 105.0 - end("mean_jct_s_ci_low"));
    let text = sheet.render(Format::Latex);
    assert!(
        text.contains(&format!("FIFO & 105$^{{+{up:.0}}}_{{-{down:.0}}}$$^\\dagger$")),
        "{text}"
    );
    assert!(text.starts_with("% Means over 4 seeds.\n% A dagger"), "{text}");
}
