//! Parameters: how they are declared, and how a run reads them.

mod param;
mod settings;
mod value;

pub use param::{Decl, Fallback, Kind, Param};
pub use settings::{Component, ConfigError, ConfigErrorKind, Identity, SEED, Settings, Used};
pub use value::{FromValue, Value};
