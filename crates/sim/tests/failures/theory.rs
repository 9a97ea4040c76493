//! One job on all the nodes, which are repaired at once, against the exact mean of its run time
//! (Daly, Future Generation Computer Systems 22, 2006).

use crate::harness::{jobs, run};

#[derive(Clone, Copy, Debug)]
struct Case {
    nodes: u32,
    node_mtbf_s: f64,
    work_s: f64,
    interval_s: f64,
    cost_s: f64,
    restart_s: f64,
}

const DAY_S: f64 = 86_400.0;
const USUAL: Case = Case {
    nodes: 16,
    node_mtbf_s: 4.0 * DAY_S,
    work_s: 3.0 * DAY_S,
    interval_s: 3600.0,
    cost_s: 300.0,
    restart_s: 600.0,
};

impl Case {
    fn exact_mean_s(self) -> f64 {
        let rate = f64::from(self.nodes) / self.node_mtbf_s;
        let stretch_s =
            |length_s: f64| (rate * self.restart_s).exp() * (rate * length_s).exp_m1() / rate;
        let saves = (self.work_s / self.interval_s).ceil() - 1.0;
        saves * stretch_s(self.interval_s.min(self.work_s) + self.cost_s)
            + stretch_s(self.work_s - saves * self.interval_s)
    }

    /// With its standard error.
    fn simulated_mean_s(self, seeds: std::ops::Range<u32>, more: &str) -> (f64, f64) {
        let Self { nodes, node_mtbf_s, work_s, interval_s, cost_s, restart_s } = self;
        let workload = jobs(&[(0.0, work_s, 8 * nodes)]);
        let time_s = |seed| {
            let settings = format!(
                "seed={seed} cluster.nodes={nodes} failures.node_mtbf_s={node_mtbf_s} checkpoint.interval_s={interval_s} \
                 checkpoint.cost_s={cost_s} overhead.restart_s={restart_s} {more}"
            );
            run(&workload, &settings).metric("makespan_s").unwrap()
        };
        let times_s: Vec<f64> = seeds.map(time_s).collect();
        let count = times_s.len() as f64;
        let mean_s = times_s.iter().sum::<f64>() / count;
        let squares: f64 = times_s.iter().map(|time_s| (time_s - mean_s).powi(2)).sum();
        (mean_s, (squares / (count - 1.0) / count).sqrt())
    }
}

/// A right mean is off by about one standard error, so that is asked of all cases together. Each
/// has seeds of its own.
#[test]
fn means_over_seeds_agree_with_dalys_formula() {
    const SEEDS: u32 = 2000;
    let cases = [
        USUAL,
        Case { interval_s: 600.0, ..USUAL },
        Case { interval_s: 30_000.0, ..USUAL },
        Case { cost_s: 0.0, ..USUAL },
        Case { restart_s: 0.0, ..USUAL },
        Case { restart_s: 15_000.0, ..USUAL },
        Case { cost_s: 9000.0, work_s: 0.5 * DAY_S, ..USUAL },
        // It never saves.
        Case { interval_s: 1e9, work_s: 0.6 * DAY_S, ..USUAL },
        Case { nodes: 1, node_mtbf_s: 5000.0, work_s: 20_500.0, interval_s: 2000.0, ..USUAL },
        Case { nodes: 64, work_s: DAY_S, interval_s: 1700.0, ..USUAL },
    ];
    let mut squares = 0.0;
    for (number, case) in (0..).zip(cases) {
        let (mean_s, error_s) = case.simulated_mean_s(number * SEEDS..(number + 1) * SEEDS, "");
        let exact_s = case.exact_mean_s();
        let errors = (mean_s - exact_s) / error_s;
        println!(
            "{mean_s:.0} s against {exact_s:.0}: {errors:+.2} errors of {:.2}%",
            100.0 * error_s / exact_s
        );
        assert!(errors.abs() < 3.0 && error_s < 0.025 * exact_s, "{case:?}");
        squares += errors * errors;
    }
    // The 99th percentile of chi-square with ten degrees of freedom.
    assert!(squares < 23.2, "{squares}");
}

#[test]
fn the_best_interval_of_a_sweep_is_near_youngs() {
    let young_s = (2.0 * USUAL.cost_s * USUAL.node_mtbf_s / f64::from(USUAL.nodes)).sqrt();
    let mean_s = |factor: f64, more| {
        Case { interval_s: factor * young_s, ..USUAL }.simulated_mean_s(0..300, more).0
    };
    let means_s = [0.25, 0.5, 1.0, 2.0, 4.0].map(|factor| mean_s(factor, ""));
    assert!(means_s.iter().all(|&other_s| other_s >= means_s[2]), "{means_s:?}");
    assert!((mean_s(9.0, "checkpoint.interval_s=young") / means_s[2] - 1.0).abs() < 1e-9);
}
