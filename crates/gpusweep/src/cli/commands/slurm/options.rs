//! The user's own options for `sbatch`, read as `sbatch` will read them.

use std::env;

use crate::cli::{Error, Result};

/// The short options that take no value, so that another may follow in the same word: `-vQ`.
const SHORT_FLAGS: &str = "hHOQsvVW";
/// Its value is optional, so it is never the next word.
const NO_KILL: char = 'k';

/// An option under which the two jobs would not do their work.
struct Refused {
    short: Option<char>,
    long: &'static str,
    /// `sbatch` takes any start of a long option that no other option has.
    shortest: &'static str,
    reason: &'static str,
}

const ARRAY: Refused = Refused {
    short: Some('a'),
    long: "--array",
    shortest: "--ar",
    reason: "`submit` chooses the array, from the shards that have runs missing. Use --shards for \
             its size and --max-parallel to throttle it",
};

const REFUSED: [Refused; 4] = [
    ARRAY,
    Refused {
        short: Some('Q'),
        long: "--quiet",
        shortest: "--qu",
        reason: "with --quiet it prints no job id, so no job could be queued behind the array to \
                 write the tables",
    },
    Refused {
        short: None,
        long: "--test-only",
        shortest: "--te",
        reason: "with --test-only it queues nothing. Use `submit --dry-run` to see the jobs",
    },
    Refused {
        short: None,
        long: "--wrap",
        shortest: "--wr",
        reason: "--wrap would take the place of the scripts that `submit` writes",
    },
];

/// Checked arguments, which go to both jobs.
pub struct UserOptions<'a> {
    pub args: &'a [String],
    /// Whether `sbatch` returns only when its job has ended.
    pub waits: bool,
}

impl<'a> UserOptions<'a> {
    /// Looks at the environment too, where most options have a variable.
    pub fn check(args: &'a [String]) -> Result<Self> {
        if env::var_os("SBATCH_ARRAY_INX").is_some() {
            return Err(Error::input(format!(
                "unset SBATCH_ARRAY_INX, which sbatch reads as --array: {}",
                ARRAY.reason
            )));
        }
        let mut waits = env::var("SBATCH_WAIT").is_ok_and(|value| enables_flag(&value));
        let mut words = args.iter().peekable();
        while let Some(word) = words.next() {
            let refuse = |reason: &str| {
                Error::input(format!("`{word}` cannot be passed to sbatch: {reason}"))
            };
            if !word.starts_with('-') || word == "-" || word == "--" {
                return Err(refuse("it is no option, and sbatch would read none after it"));
            }
            if word.starts_with("--") {
                let name = word.split('=').next().unwrap_or_default();
                for option in &REFUSED {
                    if name.starts_with(option.shortest) && option.long.starts_with(name) {
                        return Err(refuse(option.reason));
                    }
                }
                waits |= name == "--wait";
                // Sites add options, so there is no list of those that take a value.
                if name == word {
                    words.next_if(|next| !next.starts_with('-'));
                }
                continue;
            }
            for (at, letter) in word.char_indices().skip(1) {
                if let Some(option) = REFUSED.iter().find(|option| option.short == Some(letter)) {
                    return Err(refuse(option.reason));
                }
                waits |= letter == 'W';
                if !SHORT_FLAGS.contains(letter) {
                    // Its value is the rest of this word, or else the next one.
                    if letter != NO_KILL && at + letter.len_utf8() == word.len() {
                        words.next();
                    }
                    break;
                }
            }
        }
        Ok(Self { args, waits })
    }
}

/// The rule of sbatch(1) for the variable of an option that takes no value.
fn enables_flag(value: &str) -> bool {
    value.is_empty()
        || value.eq_ignore_ascii_case("yes")
        || value.parse::<i64>().is_ok_and(|number| number != 0)
}
