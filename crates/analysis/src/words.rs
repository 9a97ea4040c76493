//! Text and numbers as people read them.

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
