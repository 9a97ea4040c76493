//! Pareto fronts: the points that no other beats in every respect.

use std::cmp::Ordering;

use crate::groups::Groups;
use crate::table::NULL;

/// The indices of the points that no other dominates, by rising coordinates.
///
/// Less is better in each coordinate. Equal points are all kept, and one with a NaN never is.
pub fn front(points: &[Vec<f64>]) -> Vec<usize> {
    let mut rising: Vec<usize> = (0..points.len()).collect();
    rising.retain(|&index| !points[index].iter().any(|value| value.is_nan()));
    rising.sort_by(|&a, &b| points[a].partial_cmp(&points[b]).unwrap_or(Ordering::Equal));

    // A point sorts after all that dominate it, and one of those is on the front.
    let mut front: Vec<usize> = Vec::new();
    for index in rising {
        let point = &points[index];
        // In two dimensions, the last point of the front has its least second coordinate.
        let rivals =
            if point.len() <= 2 { &front[front.len().saturating_sub(1)..] } else { &front };
        if !rivals.iter().any(|&rival| dominates(&points[rival], point)) {
            front.push(index);
        }
    }
    front
}

/// Whether more of a metric is better. Goes by the name, so it serves stored tables.
pub fn is_maximised(metric: &str) -> bool {
    matches!(
        metric,
        "allocated_share"
            | "availability"
            | "effective_share"
            | "gpu_allocation"
            | "gpu_utilization"
            | "goodput"
            | "user_jain_index"
            | "min_user_share_ratio"
    ) || metric.contains("throughput")
}

/// False where the means say nothing of the configuration: a seed stalled or failed, or the
/// synthetic stream overloads it, so that a longer stream would make them worse.
pub(crate) fn may_be_best(groups: &Groups<'_>, group: usize) -> bool {
    let trace = groups.runs.key("workload.trace").ok();
    let is_synthetic = trace.is_none_or(|trace| groups.code(group, trace) == NULL);
    let is_unstable = is_synthetic && groups.is_overloaded(group) == Some(true);
    !is_unstable && !groups.sample_rows(group).is_empty()
}

pub(crate) fn dominates(a: &[f64], b: &[f64]) -> bool {
    a != b && a.iter().zip(b).all(|(a, b)| a <= b)
}
