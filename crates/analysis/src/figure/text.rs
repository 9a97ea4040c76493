//! Fits users' text into a figure, and keeps it literal.

use kuva::render::color::Color;
use kuva::render::render::{Primitive, TextAnchor};
use kuva::render::render_utils::wrap_text;

use super::shapes::INK;
use crate::words::{decimals, printable};

pub fn text(
    (x, y): (f64, f64),
    words: &str,
    size: u32,
    anchor: TextAnchor,
    color: Color,
) -> Primitive {
    Primitive::Text {
        x,
        y,
        content: literal(words),
        size,
        anchor,
        rotate: None,
        bold: false,
        color: Some(color),
    }
}

/// Centred, and read from the bottom up.
pub fn upright(at: (f64, f64), words: &str, size: u32) -> Primitive {
    let mut text = text(at, words, size, TextAnchor::Middle, INK);
    if let Primitive::Text { rotate, .. } = &mut text {
        *rotate = Some(-90.0);
    }
    text
}

/// kuva would read text between dollar signs as mathematics.
pub fn literal(words: &str) -> String {
    printable(words).replace('$', "\\$")
}

/// A slight overestimate for DejaVu Sans. kuva keeps its own measurements private.
pub fn text_width(words: &str, size: u32) -> f64 {
    let ems = words.chars().map(|c| match c {
        'i' | 'j' | 'l' | 'I' | 'J' | '.' | ',' | ':' | ';' | ' ' | '\'' | '|' | '/' => 0.34,
        'f' | 'r' | 't' | '-' | '(' | ')' | '[' | ']' => 0.42,
        'm' | 'w' | 'M' | 'W' | '%' | '@' => 1.0,
        'a'..='z' | '0'..='9' | '_' => 0.64,
        ' '..='~' => 0.8,
        _ => 1.0,
    });
    ems.sum::<f64>() * f64::from(size)
}

/// How many characters of this size fit in `width`, for typical text.
fn fitting(width: f64, size: u32) -> usize {
    (width / (0.58 * f64::from(size))) as usize
}

/// kuva wraps by characters, so lines of wide letters need a lower count.
pub fn wrapped(words: &str, width: f64, size: u32) -> Vec<String> {
    let words = printable(words);
    if words.trim().is_empty() {
        return vec![];
    }
    let mut attempts =
        (1..=fitting(1.2 * width, size)).rev().step_by(2).map(|count| wrap_text(&words, count));
    attempts
        .find(|lines| lines.iter().all(|line| text_width(line, size) <= width))
        .unwrap_or_default()
}

/// Like [`wrapped`], but two lines part before a remark in brackets, or else near the middle.
pub fn balanced(words: &str, width: f64, size: u32) -> Vec<String> {
    let lines = wrapped(words, width, size);
    let words = lines.join(" ");
    let longer = |at: usize| text_width(&words[..at], size).max(text_width(&words[at + 1..], size));
    let remark =
        words.find(" (").filter(|&at| words[at + 1..].contains(' ') && longer(at) <= width);
    let spaces = words.match_indices(' ').map(|(at, _)| at);
    match remark.or(spaces.min_by(|&a, &b| longer(a).total_cmp(&longer(b)))) {
        Some(at) if lines.len() == 2 => vec![words[..at].into(), words[at + 1..].into()],
        _ => lines,
    }
}

/// Cuts out the middle, since names in a sweep tend to differ at their ends.
pub fn shortened(words: &str, limit: usize) -> String {
    let chars: Vec<char> = words.chars().collect();
    if chars.len() <= limit {
        return words.into();
    }
    chars[..limit / 2].iter().chain(&['…']).chain(&chars[chars.len() + 1 - limit / 2..]).collect()
}

/// Next to "10k", "1000" would be the widest label of the axis.
pub fn log_tick_label(value: f64) -> String {
    if (999.0..9999.0).contains(&value) { tick_label(value / 1e3) + "k" } else { tick_label(value) }
}

pub fn tick_label(value: f64) -> String {
    let (value, suffix) = match value.abs() {
        size if size >= 1e9 => (value / 1e9, "G"),
        size if size >= 1e6 => (value / 1e6, "M"),
        size if size >= 1e4 => (value / 1e3, "k"),
        size if size < 1e-12 => (0.0, ""),
        _ => (value, ""),
    };
    let digits = format!("{value:.0$}", decimals(value, 7));
    let digits = if digits.contains('.') {
        digits.trim_end_matches('0').trim_end_matches('.')
    } else {
        &digits
    };
    format!("{digits}{suffix}")
}
