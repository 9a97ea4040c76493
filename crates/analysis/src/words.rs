//! Names and numbers as people read them.

pub use gpusweep_words::counted;

/// Ends a message about an unknown name with the nearest known one, if any is near.
pub fn suggestion<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> String {
    let known: Vec<S> = known.into_iter().collect();
    let question = gpusweep_words::did_you_mean(name, known.iter().map(AsRef::as_ref));
    question.map_or_else(String::new, |question| format!("; {question}"))
}

/// One line of text that a terminal or an XML parser takes literally.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
}

/// The decimal places that show `digits` significant digits, or all the digits before the point.
pub fn decimals(value: f64, digits: i32) -> usize {
    // It would show as a point and twelve zeros.
    if value.abs() < 5e-13 {
        return 0;
    }
    (digits - 1 - libm::floor(libm::log10(value.abs())) as i32).clamp(0, 12) as usize
}

pub fn rounded(value: f64, digits: i32) -> String {
    format!("{value:.0$}", decimals(value, digits))
}

/// Splits `mean_jct_s` into `mean_jct` and `s`.
pub fn split_unit(name: &str) -> (&str, Option<&'static str>) {
    const UNITS: [(&str, &str); 11] = [
        ("_gpu_s", "GPU-s"),
        ("_gpu_hours", "GPU-h"),
        ("_mb_per_s", "MB/s"),
        ("_gb_per_s", "GB/s"),
        ("_s", "s"),
        ("_hours", "h"),
        ("_mb", "MB"),
        ("_gb", "GB"),
        ("_gbps", "Gbit/s"),
        ("_usd", "USD"),
        ("_per_hour", "per hour"),
    ];
    let split = |&(suffix, unit)| Some((name.strip_suffix(suffix)?, Some(unit)));
    UNITS.iter().find_map(split).unwrap_or((name, None))
}

/// `mean_jct_s` is "Mean JCT".
pub fn metric_title(name: &str) -> String {
    let (stem, unit) = split_unit(name);
    let mut title = stem.replace('_', " ").replace("jct", "JCT").replace("gpu", "GPU");
    if unit.is_some_and(|unit| unit.starts_with("GPU")) {
        title.push_str(" GPU time");
    }
    let is_percentile = title.starts_with("p5") || title.starts_with("p9");
    if !is_percentile && let Some(first) = title.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    title
}

#[derive(Clone, Debug)]
pub struct Unit {
    name: Option<&'static str>,
    divisor: f64,
}

impl Unit {
    /// The unit that a column's name ends in.
    pub fn as_written(column: &str) -> Self {
        Self { name: split_unit(column).1, divisor: 1.0 }
    }

    /// The unit in which values up to `largest` read best.
    pub fn for_column(column: &str, largest: f64) -> Self {
        const TIMES: [(f64, &str, f64); 3] =
            [(10.0 * 86400.0, "days", 86400.0), (7200.0, "h", 3600.0), (600.0, "min", 60.0)];
        let (name, divisor) = match split_unit(column).1 {
            Some("s") => TIMES
                .iter()
                .find(|(from, ..)| largest >= *from)
                .map_or((Some("s"), 1.0), |&(_, name, divisor)| (Some(name), divisor)),
            Some("GPU-s") if largest >= 7200.0 => (Some("GPU-h"), 3600.0),
            None if column == "gpu_allocation" || column.ends_with("_share") => (Some("%"), 0.01),
            unit => (unit, 1.0),
        };
        Self { name, divisor }
    }

    pub fn convert(&self, value: f64) -> f64 {
        value / self.divisor
    }

    pub fn after(&self, title: &str) -> String {
        self.name.map_or_else(|| title.into(), |unit| format!("{title} ({unit})"))
    }
}
