//! Tables, statistics, figures and the report of a sweep. Nothing here knows how a run is simulated.
//!
//! The runner fills a [`RunTable`], [`check`]s the spec's figures and baseline against it before it
//! simulates anything, and then hands it to an [`Output`]. Every byte written depends only on the
//! table, in its row order, and on the [`Presentation`]. [`Results`] reads an output folder back.
//! Every table is a [`polars`] frame, and [`stats`] has the statistics that they hold.
//!
//! A null parameter means that the run does not use it, so the run stands for every value of it: in
//! every facet, at every x position, and in every pairing with a baseline.
//!
//! ```
//! use gpusweep_analysis::{NoDetails, Output, ParamType, Presentation, Results};
//! use gpusweep_analysis::{RunTable, Schema, Status, Value};
//!
//! let mut schema = Schema::new("demo");
//! let policy = schema.add_param("policy", ParamType::Text);
//! let jct = schema.add_metric("mean_jct_s", false);
//! schema.add_axis("policy");
//!
//! let mut runs = RunTable::new(schema, [[7; 32]].into_iter())?;
//! runs.set_param(policy, [Some(&Value::from("fifo"))].into_iter());
//! let presentation = Presentation::default();
//! assert!(gpusweep_analysis::check(&runs, &presentation).is_empty());
//!
//! runs.set_statuses(&[Status::Ok]);
//! runs.set_metric(jct, &[1800.0]);
//! let folder = tempfile::tempdir()?;
//! let written = Output::create(folder.path())?.finish(&runs, &presentation, &mut NoDetails)?;
//! print!("{}", written.table);
//!
//! let summary = Results::open(folder.path())?.summary_frame()?;
//! assert_eq!(summary["mean_jct_s_mean"].f64()?.get(0), Some(1800.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arguments;
mod best;
mod compare;
mod condition;
mod configurations;
mod details;
mod difference;
mod effects;
mod error;
mod figure;
mod folder;
mod groups;
mod inequality;
mod lists;
mod metric;
mod names;
mod output;
mod pairing;
pub mod pareto;
mod parquet;
mod presentation;
mod problem;
mod query;
mod replicate;
mod report;
mod results;
mod select;
mod sheet;
pub mod stats;
mod summary;
mod table;
mod terminal;
mod validate;
mod words;

pub use best::{Best, Choice, Goal};
pub use condition::Judge;
pub use details::{BreakdownRow, Details, JobRow, NoDetails, Schedule, Stay, TimelineRow, Window};
pub use difference::Difference;
pub use effects::Effects;
pub use error::Error;
pub use inequality::{Inequality, Sign};
pub use output::{Output, Written, figure_files};
pub use parquet::details::DetailWriter;
pub use parquet::to_parquet;
pub use polars;
pub use presentation::{Baseline, Figure, Presentation, Sampled};
pub use problem::Problem;
pub use query::Query;
pub use replicate::{SeedsNeeded, seeds_needed};
pub use report::Notes;
pub use results::Results;
pub use sheet::{Format, Sheet, escape_markdown};
pub use table::{
    MetricId, OVERLOADED, ParamId, ParamType, RunHash, RunTable, Schema, Status, Value,
};
pub use validate::check;
