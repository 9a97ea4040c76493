//! The wording that messages share, so that a slip gets the same help in a spec, a trace and a query.
//!
//! ```
//! use gpusweep_words::{counted, hint};
//!
//! assert_eq!(hint("nodes", ["cluster.nodes", "seed"], "see the list"), "did you mean `cluster.nodes`?");
//! assert_eq!(hint("colour", ["cluster.nodes", "seed"], "see the list"), "see the list");
//! assert_eq!([counted(1, "run"), counted(2, "run")], ["1 run", "2 runs"]);
//! ```

/// The known name that `given` is most likely a slip for, if any is close.
pub fn nearest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_NAME: usize = 100;
    if given.len() > LONGEST_NAME {
        return None;
    }
    let given = given.to_lowercase();
    let last_segment = |name: &str| name.rsplit('.').next().unwrap_or_default().to_owned();
    let closeness = |name: &str| {
        if name.len() > LONGEST_NAME {
            return 0.0;
        }
        let name = &name.to_lowercase();
        let whole = strsim::normalized_damerau_levenshtein(&given, name);
        // `nodes` for `cluster.nodes`, or `mean_jct` for `mean_jct_s`.
        let is_part = last_segment(name) == last_segment(&given)
            || given.len() >= 3 && name.starts_with(&given);
        if is_part { 0.7 + 0.3 * whole } else { whole }
    };
    known
        .into_iter()
        .map(|name| (closeness(name), name))
        .filter(|&(closeness, _)| closeness >= 0.6)
        .reduce(|best, next| if next.0 > best.0 { next } else { best })
        .map(|(_, name)| name)
}

/// Asks whether the [`nearest`] name was meant, if there is one.
pub fn did_you_mean<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    nearest(given, known).map(|name| format!("did you mean `{name}`?"))
}

/// The end of a message about an unknown name: [`did_you_mean`], or else `otherwise`.
pub fn hint<'a>(given: &str, known: impl IntoIterator<Item = &'a str>, otherwise: &str) -> String {
    did_you_mean(given, known).unwrap_or_else(|| otherwise.to_owned())
}

/// Names in backticks, with commas between them.
pub fn quoted<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
