//! The mean and percentiles of a figure that each job has.

/// Values that are not negative.
#[derive(Default)]
pub(crate) struct Sample {
    /// Such floats are ordered like their bits, which are quicker to select from.
    bits: Vec<u64>,
    /// The values before this index are known to be the smallest.
    settled: usize,
}

impl Sample {
    /// Takes over the memory of `values`, which are positive.
    pub fn of(values: Vec<f64>) -> Self {
        Self { bits: values.into_iter().map(f64::to_bits).collect(), settled: 0 }
    }

    /// Replaces the values, of which there is at least one, and returns their mean.
    pub fn fill(&mut self, values: impl ExactSizeIterator<Item = f64>) -> f64 {
        self.bits.resize(values.len(), 0);
        self.refill(values)
    }

    /// The same for as many values as there are now.
    #[inline(never)]
    pub fn refill(&mut self, values: impl Iterator<Item = f64>) -> f64 {
        let mut sum = 0.0;
        for (value, bits) in values.zip(&mut self.bits) {
            sum += value;
            *bits = (value + 0.0).to_bits();
        }
        self.settled = 0;
        sum / self.bits.len() as f64
    }

    /// Speeds up the percentiles above `mean`. In skewed values it is a better pivot than a median.
    pub fn split_at(&mut self, mean: f64) {
        let pivot = (mean + 0.0).to_bits();
        let mut highest = self.bits.len();
        for at in (0..self.bits.len()).rev() {
            let is_high = self.bits[at] > pivot;
            self.bits.swap(at, highest - 1);
            highest -= usize::from(is_high);
        }
        self.settled = highest;
    }

    /// Quickest when asked from the lowest up.
    pub fn percentile(&mut self, percent: usize) -> f64 {
        let index = (self.bits.len() * percent / 100).min(self.bits.len() - 1);
        let from = if index >= self.settled { self.settled } else { 0 };
        self.settled = index;
        f64::from_bits(*self.bits[from..].select_nth_unstable(index - from).1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;

    #[test]
    fn percentiles_agree_with_a_sort_in_any_order_of_asking() {
        let mut random = Stream::new(5, "sample");
        let mut sample = Sample::default();
        for len in 1..150 {
            let mut values: Vec<f64> = (0..len).map(|_| random.below(40) as f64 / 4.0).collect();
            let mean = sample.fill(values.iter().copied());
            if len % 2 == 0 {
                sample.split_at(mean);
            }
            values.sort_by(f64::total_cmp);
            for percent in [50, 95, 99, 100, random.below(101), random.below(101)] {
                assert_eq!(sample.percentile(percent), values[(len * percent / 100).min(len - 1)]);
            }
        }
    }
}
