//! Dividing a total batch among GPUs and steps.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BatchLimits {
    pub init_batch: u32,
    pub max_batch: u32,
    /// Of the samples that one GPU computes in one step.
    pub min_local: u32,
    pub max_local: u32,
}

/// For each update, each GPU computes `accumulation + 1` batches of `local` samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Split {
    pub local: u32,
    pub accumulation: u32,
}

impl Split {
    #[inline]
    pub fn total(self, gpus: u32) -> u32 {
        gpus * self.local * (self.accumulation + 1)
    }
}

impl BatchLimits {
    /// One GPU takes two steps for a batch above the initial one, since estimating the gradient's
    /// variance takes two gradients.
    pub fn split(self, total: u32, gpus: u32) -> Split {
        self.split_in_at_least(1 + u32::from(gpus == 1 && total > self.init_batch), total, gpus)
    }

    pub fn split_in_at_least(self, steps: u32, total: u32, gpus: u32) -> Split {
        let per_gpu = total.div_ceil(gpus);
        let steps = per_gpu.div_ceil(self.max_local).max(steps);
        Split { local: per_gpu.div_ceil(steps), accumulation: steps - 1 }
    }

    /// Rounding up must not take the total past the largest batch.
    pub fn lowered(self, split: Split, gpus: u32) -> Split {
        let most = self.max_batch / (gpus * (split.accumulation + 1));
        Split { local: split.local.min(most).max(1), ..split }
    }

    /// The least total that gives each GPU enough to do.
    pub fn least_total(self, gpus: u32) -> u32 {
        self.init_batch.max(gpus.saturating_mul(self.min_local))
    }
}
