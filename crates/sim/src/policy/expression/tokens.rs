//! Cuts a key into numbers, names, texts and signs.

use std::ops::Range;

/// What is wrong with a key, and with which of its bytes.
#[derive(Debug)]
pub(super) struct Mistake {
    pub message: String,
    pub at: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Number(f64),
    /// A name or a sign.
    Word(&'a str),
    Text(&'a str),
    End,
}

/// Longer ones first.
const SIGNS: [&str; 14] =
    ["**", "<=", ">=", "==", "!=", "<", ">", "+", "-", "*", "/", "(", ")", ","];

/// The last is [`Token::End`].
pub(super) fn tokens(key: &str) -> Result<Vec<(Token<'_>, Range<usize>)>, Mistake> {
    let mut tokens = Vec::new();
    let mut rest = key.trim_start();
    while let Some(first) = rest.chars().next() {
        let start = key.len() - rest.len();
        let (token, len) = next_token(rest, first)
            .map_err(|(message, len)| Mistake { message, at: start..start + len })?;
        tokens.push((token, start..start + len));
        rest = rest[len..].trim_start();
    }
    let last = tokens.last().map_or(0..0, |(_, at)| at.clone());
    tokens.push((Token::End, last));
    Ok(tokens)
}

/// Either result comes with its length.
fn next_token(rest: &str, first: char) -> Result<(Token<'_>, usize), (String, usize)> {
    if let Some(sign) = SIGNS.into_iter().find(|sign| rest.starts_with(sign)) {
        return Ok((Token::Word(sign), sign.len()));
    }
    if first.is_ascii_digit() || first == '.' {
        return number(rest);
    }
    if first.is_ascii_alphabetic() || first == '_' {
        let len = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len());
        return Ok((Token::Word(&rest[..len]), len));
    }
    if first == '"' || first == '\'' {
        let (text, _) = rest[1..]
            .split_once(first)
            .ok_or_else(|| ("this quote is never closed".to_owned(), 1))?;
        return Ok((Token::Text(text), text.len() + 2));
    }
    let advice = match first {
        '^' => "; write `pow(a, b)`",
        '=' => "; write `==`",
        '&' => "; write `and`",
        '|' => "; write `or`",
        '!' => "; write `not`",
        '?' | ':' => "; write `a if condition else b`",
        _ => "",
    };
    Err((format!("a key has no `{}`{advice}", first.escape_debug()), first.len_utf8()))
}

/// Takes any letters that follow too, so that `10min` is not a number and a name.
fn number(rest: &str) -> Result<(Token<'_>, usize), (String, usize)> {
    let mut len = 0;
    for c in rest.chars() {
        let signs_exponent = matches!(c, '+' | '-') && rest[..len].ends_with(['e', 'E']);
        if !(c.is_ascii_alphanumeric() || c == '.' || c == '_' || signs_exponent) {
            break;
        }
        len += 1;
    }
    match rest[..len].replace('_', "").parse::<f64>() {
        Ok(number) if number.is_finite() => Ok((Token::Number(number), len)),
        _ => Err((format!("`{}` is not a finite number; times are in seconds", &rest[..len]), len)),
    }
}
