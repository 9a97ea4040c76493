//! A parsed key, and its one spelling.

use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Expression {
    /// Finite and not negative.
    Number(f64),
    /// One of `ranked.with`, with its value.
    Constant(String, f64),
    Variable(Variable),
    /// Whether a label of the job is, or with `false` is not, this text.
    Is(Label, bool, String),
    Negative(Box<Self>),
    Not(Box<Self>),
    Binary(Operator, Box<[Self; 2]>),
    Call(Function, Vec<Self>),
    /// The condition, and the values for true and for false.
    Choice(Box<[Self; 3]>),
}

/// Declares an enum whose variants go by words.
macro_rules! spelt {
    ($name:ident { $($variant:ident $word:literal,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum $name { $($variant,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn word(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }

            pub fn named(word: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|each| each.word() == word)
            }
        }
    };
}

spelt!(Variable {
    Gpus "gpus",
    Submit "submit_s",
    Duration "duration_s",
    Estimate "estimate_s",
    Remaining "remaining_s",
    Run "run_s",
    Attained "attained_gpu_s",
    Now "now_s",
    Age "age_s",
    Wait "wait_s",
    UserGpus "user_gpus",
    UserService "user_gpu_s",
});

spelt!(Label {
    Queue "queue",
    User "user",
    Model "model",
    Priority "priority",
});

spelt!(Function {
    Min "min",
    Max "max",
    Log "log",
    Sqrt "sqrt",
    Abs "abs",
    Floor "floor",
    Pow "pow",
});

spelt!(Operator {
    Or "or",
    And "and",
    Less "<",
    AtMost "<=",
    Greater ">",
    AtLeast ">=",
    Equal "==",
    Unequal "!=",
    Add "+",
    Subtract "-",
    Multiply "*",
    Divide "/",
});

/// How tightly each form binds, as in Python.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Choice,
    Or,
    And,
    Not,
    Comparison,
    Sum,
    Product,
    Sign,
    Atom,
}

impl Operator {
    /// Its own level, and the least that its right operand may have.
    pub fn levels(self) -> (Level, Level) {
        match self {
            Self::Or => (Level::Or, Level::And),
            Self::And => (Level::And, Level::Not),
            Self::Add | Self::Subtract => (Level::Sum, Level::Product),
            Self::Multiply | Self::Divide => (Level::Product, Level::Sign),
            _ => (Level::Comparison, Level::Sum),
        }
    }
}

impl Variable {
    pub fn is_of_user(self) -> bool {
        matches!(self, Self::UserGpus | Self::UserService)
    }

    pub fn changes_while_waiting(self) -> bool {
        self.is_of_user() || matches!(self, Self::Now | Self::Age | Self::Wait)
    }
}

impl Expression {
    pub fn reads(&self, test: fn(Variable) -> bool) -> bool {
        let operands = match self {
            Self::Variable(variable) => return test(*variable),
            Self::Number(_) | Self::Constant(..) | Self::Is(..) => &[][..],
            Self::Negative(operand) | Self::Not(operand) => std::slice::from_ref(&**operand),
            Self::Binary(_, operands) => &operands[..],
            Self::Call(_, operands) => operands,
            Self::Choice(operands) => &operands[..],
        };
        operands.iter().any(|operand| operand.reads(test))
    }

    fn level(&self) -> Level {
        match self {
            Self::Choice(_) => Level::Choice,
            Self::Not(_) => Level::Not,
            Self::Is(..) => Level::Comparison,
            Self::Binary(operator, _) => operator.levels().0,
            Self::Negative(_) => Level::Sign,
            _ => Level::Atom,
        }
    }

    /// In brackets if it binds less tightly than `least`.
    fn at(&self, least: Level) -> String {
        if self.level() < least { format!("({self})") } else { self.to_string() }
    }
}

/// This is what is hashed, so it is part of the stored format.
impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) if *number == 0.0 || (1e-5..1e16).contains(number) => {
                write!(f, "{number}")
            }
            Self::Number(number) => write!(f, "{number:e}"),
            Self::Constant(name, _) => f.write_str(name),
            Self::Variable(variable) => f.write_str(variable.word()),
            Self::Is(label, is_equal, text) => {
                let quote = if text.contains('\'') { '"' } else { '\'' };
                write!(
                    f,
                    "{} {} {quote}{text}{quote}",
                    label.word(),
                    if *is_equal { "==" } else { "!=" }
                )
            }
            Self::Negative(operand) => write!(f, "-{}", operand.at(Level::Sign)),
            Self::Not(operand) => write!(f, "not {}", operand.at(Level::Not)),
            Self::Binary(operator, operands) => {
                let (own, right) = operator.levels();
                let left = if own == Level::Comparison { right } else { own };
                write!(f, "{} {} {}", operands[0].at(left), operator.word(), operands[1].at(right))
            }
            Self::Call(function, operands) => {
                let operands: Vec<String> = operands.iter().map(Self::to_string).collect();
                write!(f, "{}({})", function.word(), operands.join(", "))
            }
            Self::Choice(operands) => {
                let [condition, yes, no] = &**operands;
                write!(f, "{} if {} else {no}", yes.at(Level::Or), condition.at(Level::Or))
            }
        }
    }
}
