//! Intervals and tests, on seeded samples from distributions whose means are known.

use gpusweep_analysis::stats::{self, Domain};

/// Uniform on (0, 1).
fn uniforms(name: &str) -> impl FnMut() -> f64 {
    let mut stream = blake3::Hasher::new().update(name.as_bytes()).finalize_xof();
    move || {
        let mut bytes = [0; 4];
        stream.fill(&mut bytes);
        (f64::from(u32::from_le_bytes(bytes)) + 0.5) / 2f64.powi(32)
    }
}

/// The square of an exponential: its mean is 2, and its skewness 6.6.
fn skewed(uniform: f64) -> f64 {
    libm::log(uniform).powi(2)
}

#[test]
fn intervals_of_skewed_waits_cover_the_mean_and_stay_positive() {
    let mut uniform = uniforms("waits");
    let mut covered = 0;
    for _ in 0..2000 {
        let waits = [(); 20].map(|()| skewed(uniform()));
        let (low, high) = stats::mean(&waits, Domain::of("mean_wait_s")).unwrap().interval.unwrap();
        assert!(low > 0.0);
        covered += usize::from((low..=high).contains(&2.0));
    }
    assert!((1800..=1980).contains(&covered), "{covered}");
}

#[test]
fn intervals_stay_within_the_metrics_range() {
    let interval =
        |samples: &[f64], metric| stats::mean(samples, Domain::of(metric)).unwrap().interval;
    let (low, high) = interval(&[0.99, 0.6, 0.999], "gpu_allocation").unwrap();
    assert!(low >= 0.0 && high <= 1.0, "{low} {high}");
    assert!(interval(&[1.01, 9.0, 1.2], "mean_slowdown").unwrap().0 >= 1.0);
}

#[test]
fn mostly_zeros_give_no_interval_and_a_zero_baseline_no_ratio() {
    let domain = Domain::of("mean_wait_s");
    let interval = |samples: &[f64]| stats::mean(samples, domain).unwrap().interval;
    assert_eq!(interval(&[0.0, 1e-13, 1.0, 2.0, 3.0, 4.0]), None);
    assert!(interval(&[0.0, 5.0, 1.0, 2.0, 3.0, 4.0]).is_some());
    assert_eq!(stats::ratio(&[(1.0, 0.0), (2.0, 1e-13)], domain), None);
}

#[test]
fn a_p_value_agrees_with_the_ratios_interval_whichever_side_is_the_baseline() {
    let (mut uniform, domain) = (uniforms("pairs"), Domain::of("mean_wait_s"));
    let mut different = 0;
    for _ in 0..500 {
        let pairs = [(); 10].map(|()| (skewed(uniform()), 6.0 * skewed(uniform())));
        let (low, high) = stats::ratio(&pairs, domain).unwrap().interval.unwrap();
        let is_different = stats::p_value(&pairs, domain).unwrap() < 0.05;
        assert_eq!(is_different, high < 1.0 || low > 1.0);
        different += usize::from(is_different);
        let swapped = stats::ratio(&pairs.map(|(a, b)| (b, a)), domain).unwrap().bounds();
        assert!((swapped.0 * high - 1.0).abs() < 1e-9 && (swapped.1 * low - 1.0).abs() < 1e-9);
    }
    assert!((1..500).contains(&different));
}

#[test]
fn holm_multiplies_by_the_tests_that_remain_and_never_falls() {
    assert_eq!(stats::holm(&[0.25, 0.0625, 0.75, 0.078125]), [0.5, 0.25, 0.75, 0.25]);
}

#[test]
fn few_tables_of_equal_configurations_have_any_false_verdict() {
    let (mut uniform, domain) = (uniforms("tables"), Domain::of("mean_wait_s"));
    let mut false_tables = 0;
    for _ in 0..400 {
        let baseline = [(); 20].map(|()| skewed(uniform()));
        let p_values = [(); 20].map(|()| {
            stats::p_value(&baseline.map(|wait| (skewed(uniform()), wait)), domain).unwrap()
        });
        false_tables += usize::from(stats::holm(&p_values).iter().any(|&p| p < 0.05));
    }
    assert!(false_tables <= 20, "{false_tables}");
}
