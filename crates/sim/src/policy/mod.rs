//! Policies decide which jobs run. Each is one module and one line in `BUILTIN`.
//!
//! For a policy that is just an order of priority, see [`PolicyPlan::ranked`].

mod antman;
mod cpu_jobs;
mod definition;
mod dlas;
mod easy;
pub mod elastic;
mod expected_size;
mod expression;
mod fair_share;
mod fifo;
mod fjf;
mod gandiva;
pub mod gavel;
mod memory_pack;
mod multi_dlas;
mod muri;
mod optimus;
pub mod pollux;
mod ranked;
mod recorded;
mod refill;
mod router;
mod shortest_remaining;
pub mod sia;
mod sjf;
mod slurm;
mod smallest;
mod themis;
mod trial;
mod waiting;

pub(crate) use definition::Body;
pub use definition::{ConfigurePolicy, LoadedPolicy, PolicyDef, PolicyPlan, Start};
pub use ranked::{Score, ranked_by};
pub use recorded::replays_history;
#[doc(hidden)]
pub use slurm::SLURM_IN_FULL;

pub use crate::engine::JobView;
pub use crate::engine::overhead::pays_every_round;
pub use crate::report::Report;
use crate::{JobId, Round};

pub trait Policy {
    /// Called at each arrival and end, when nodes come or go down, and at each time asked for with
    /// [`Round::wake_at`].
    fn schedule(&mut self, round: &mut Round);

    /// The waiting jobs in the order in which the policy would start them, for the autoscaler.
    /// `None` stands for arrival order.
    fn queue(&self) -> Option<Box<dyn Iterator<Item = JobId> + '_>> {
        None
    }

    /// Called once all measured jobs have ended.
    fn report(&mut self, _round: &Round, _report: &mut Report) {}
}

pub(crate) static BUILTIN: &[&PolicyDef] = &[
    &fifo::FIFO,
    &fjf::FJF,
    &sjf::SJF,
    &easy::EASY,
    &recorded::RECORDED,
    &slurm::SLURM,
    &smallest::SMALLEST,
    &shortest_remaining::SRTF,
    &shortest_remaining::SRSF,
    &expected_size::SHORTEST_EXPECTED,
    &expected_size::GITTINS,
    &dlas::DLAS,
    &dlas::TIRESIAS,
    &dlas::DLAS_GPU_GITTINS,
    &dlas::DLAS_GPU_PACK,
    &multi_dlas::MULTI_DLAS_GPU,
    &gandiva::GANDIVA,
    &antman::ANTMAN,
    &themis::THEMIS,
    &muri::MURI_S,
    &muri::MURI_L,
    &fair_share::FAIR_SHARE,
    &gavel::GAVEL,
    &pollux::POLLUX,
    &pollux::TIRESIAS,
    &optimus::OPTIMUS,
    &sia::SIA,
    &expression::RANKED,
];
