//! The parameters that change how a file is parsed.

use std::sync::Arc;

use gpusweep_sim::config::{FromValue, Param, Settings, Value};

use super::header::fold;
use crate::params::{self, COLUMNS};

/// These are only looked at here. A reader reports those that it heeds, and they alone come into
/// use, so a Gavel option leaves the hash of another format's trace alone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Options {
    pub(super) format: Option<Arc<str>>,
    pub(super) mapping: Option<Box<Mapping>>,
    pub(super) date_format: Option<Arc<str>>,
    pub(super) decimal_mark: Option<Arc<str>>,
    /// The file is no trace, so a message must not advise `workload.decimal_mark`.
    pub(super) ignores_decimal_mark: bool,
    pub(super) sacct_fields: Option<Arc<str>>,
    pub(super) gavel_throughputs: Option<Arc<str>>,
    pub(super) gavel_gpu: Option<Arc<str>>,
    pub(super) pai_jobs: Option<Arc<str>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Mapping {
    /// In the order of [`COLUMNS`].
    pub columns: [Option<Arc<str>>; 12],
    pub time_unit: Option<Arc<str>>,
    pub duration_unit: Option<Arc<str>>,
    pub gpu_unit: Option<Arc<str>>,
}

impl Mapping {
    /// What a replay of the folded names would be given.
    pub fn folded(&self) -> Self {
        let columns = std::array::from_fn(|at| {
            let name = fold(self.columns[at].as_deref()?);
            Some(&*name)
                .filter(|name| !COLUMNS[at].decl.is_default(&Value::text(name)))
                .map(Arc::from)
        });
        Self { columns, ..self.clone() }
    }
}

impl Options {
    pub fn peek(settings: &Settings) -> Self {
        let mapping = Mapping {
            columns: if settings.entries("workload.columns").is_empty() {
                Default::default()
            } else {
                COLUMNS.each_ref().map(|column| peek(settings, column))
            },
            time_unit: peek(settings, &params::TIME_UNIT),
            duration_unit: peek(settings, &params::DURATION_UNIT),
            gpu_unit: peek(settings, &params::GPU_UNIT),
        };
        Self {
            format: peek(settings, &params::FORMAT),
            mapping: (mapping != Mapping::default()).then(|| Box::new(mapping)),
            date_format: peek(settings, &params::DATE_FORMAT),
            decimal_mark: peek(settings, &params::DECIMAL_MARK),
            ignores_decimal_mark: false,
            sacct_fields: peek(settings, &params::SACCT_FIELDS),
            gavel_throughputs: peek(settings, &params::GAVEL_THROUGHPUTS),
            gavel_gpu: peek(settings, &params::GAVEL_GPU),
            pai_jobs: peek(settings, &params::PAI_JOBS),
        }
    }
}

/// A value as text, unless it is the default.
fn peek<T>(settings: &Settings, param: &Param<T>) -> Option<Arc<str>> {
    let given = settings.peek(param.decl.name)?;
    FromValue::from_value(Some(given).filter(|given| !param.decl.is_default(given)))
}
