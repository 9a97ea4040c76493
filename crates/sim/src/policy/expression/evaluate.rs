//! A key's value for one job. A NaN in any part that is looked at reaches the result.

use super::parse::PRIORITIES;
use super::tree::{Expression, Function, Label, Operator, Variable};
use crate::policy::JobView;
use crate::{Job, Priority, Time, Workload};

/// What a key may read besides the job itself.
#[derive(Clone, Copy)]
pub(super) struct Moment<'a> {
    pub workload: &'a Workload,
    pub now: Time,
    /// By user. Empty unless the key reads it.
    pub users: &'a [Usage],
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Usage {
    pub gpus: u32,
    pub gpu_s: f64,
}

impl Expression {
    #[inline(always)]
    pub(super) fn value(&self, job: &JobView, moment: &Moment) -> f64 {
        match *self {
            Self::Number(number) | Self::Constant(_, number) => number,
            Self::Variable(variable) => variable.value(job, moment),
            _ => self.compound_value(job, moment),
        }
    }

    fn compound_value(&self, job: &JobView, moment: &Moment) -> f64 {
        match self {
            Self::Binary(operator, operands) => {
                let left = operands[0].value(job, moment);
                match operator {
                    Operator::And if left == 0.0 => 0.0,
                    Operator::Or if left != 0.0 => truth(true, left, left),
                    _ => operator.apply(left, operands[1].value(job, moment)),
                }
            }
            _ => self.rare_value(job, moment),
        }
    }

    #[inline(never)]
    fn rare_value(&self, job: &JobView, moment: &Moment) -> f64 {
        let value = |operand: &Self| operand.value(job, moment);
        match self {
            Self::Is(label, is_equal, text) => {
                f64::from((label.of(job.job(), moment.workload) == Some(text)) == *is_equal)
            }
            Self::Negative(operand) => -value(operand),
            Self::Not(operand) => Operator::Equal.apply(value(operand), 0.0),
            Self::Call(function, operands) => function.apply(operands.iter().map(value)),
            Self::Choice(operands) => match value(&operands[0]) {
                0.0 => value(&operands[2]),
                condition if condition.is_nan() => condition,
                _ => value(&operands[1]),
            },
            _ => value(self),
        }
    }
}

fn truth(holds: bool, left: f64, right: f64) -> f64 {
    if left.is_nan() || right.is_nan() { f64::NAN } else { holds.into() }
}

impl Operator {
    #[inline(always)]
    fn apply(self, left: f64, right: f64) -> f64 {
        let holds = match self {
            Self::Add => return left + right,
            Self::Subtract => return left - right,
            Self::Multiply => return left * right,
            Self::Divide => return left / right,
            Self::And | Self::Or => right != 0.0,
            Self::Less => left < right,
            Self::AtMost => left <= right,
            Self::Greater => left > right,
            Self::AtLeast => left >= right,
            Self::Equal => left == right,
            Self::Unequal => left != right,
        };
        truth(holds, left, right)
    }
}

impl Function {
    /// There are as many `values` as the function takes.
    fn apply(self, mut values: impl Iterator<Item = f64>) -> f64 {
        let first = values.next().unwrap_or(f64::NAN);
        match self {
            Self::Log => libm::log(first),
            Self::Sqrt => first.sqrt(),
            Self::Abs => first.abs(),
            Self::Floor => first.floor(),
            Self::Min => {
                values.fold(
                    first,
                    |least, next| if next < least || next.is_nan() { next } else { least },
                )
            }
            Self::Max => values
                .fold(first, |most, next| if next > most || next.is_nan() { next } else { most }),
            Self::Pow => match values.next() {
                Some(exponent) if !first.is_nan() && !exponent.is_nan() => {
                    libm::pow(first, exponent)
                }
                _ => f64::NAN,
            },
        }
    }
}

impl Variable {
    #[inline(always)]
    fn value(self, job: &JobView, moment: &Moment) -> f64 {
        let age_s = || moment.now - job.job().submit;
        let usage = || job.job().user.map(|user| moment.users[user as usize]).unwrap_or_default();
        match self {
            Self::Gpus => job.gpus().into(),
            Self::Submit => job.submit_s(),
            Self::Duration => job.duration_s(),
            Self::Estimate => job.job().requested_s.unwrap_or_else(|| job.duration_s()),
            Self::Remaining => job.remaining_s(),
            Self::Run => job.run_s(),
            Self::Attained => job.attained_gpu_s(),
            Self::Now => moment.now.0,
            Self::Age => age_s(),
            Self::Wait => (age_s() - job.run_s()).max(0.0),
            Self::UserGpus => usage().gpus.into(),
            Self::UserService => usage().gpu_s,
        }
    }
}

impl Label {
    fn of<'w>(self, job: &Job, workload: &'w Workload) -> Option<&'w str> {
        match self {
            Self::Queue => job.queue.map(|queue| workload.queues.get(queue)),
            Self::User => job.user.map(|user| workload.users.get(user)),
            Self::Model => Some(&workload.model(job).name),
            Self::Priority => job
                .priority
                .map(|priority| PRIORITIES[usize::from(priority == Priority::Opportunistic)]),
        }
    }
}
