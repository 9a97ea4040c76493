//! Splits the variance of a response among factors and pairs of factors, from any design.
//!
//! Each factor gets orthonormal contrasts, and the response is regressed on those and on their
//! products, the strongest first. That is a sparse polynomial chaos expansion, whose squared
//! coefficients add up to Sobol indices (Blatman and Sudret, 2010). On a full grid it is the
//! analysis of variance.

/// A number with more values than this, plus one, gets only so many contrasts.
pub const MAX_DEGREE: usize = 10;
/// A term that explains less of the variance would not show in any share.
const MIN_SHARE: f64 = 1e-5;
const MAX_TERMS: usize = 500;

/// Columns over the rows, each of mean zero and length one, and at right angles to the others.
#[derive(Default)]
pub struct Contrasts {
    columns: Vec<Vec<f64>>,
    /// Whether they leave out the higher degrees of a number with many values.
    is_truncated: bool,
}

impl Contrasts {
    /// Polynomials in the ranks, so that the scale of a number does not matter. A row without a
    /// value stands for all values, and has no effect of its own.
    pub fn of_numbers(values: &[Option<f64>]) -> Self {
        let mut levels: Vec<f64> = values.iter().flatten().copied().collect();
        levels.sort_unstable_by(f64::total_cmp);
        levels.dedup();
        let rank = |value: f64| {
            2.0 * levels.partition_point(|&level| level < value) as f64 / levels.len() as f64 - 1.0
        };
        let ranks: Vec<f64> = values.iter().map(|value| value.map_or(0.0, rank)).collect();
        let mut columns = Vec::new();
        extend(&mut columns, indicator(values, Option::is_some));
        for _ in 0..levels.len().saturating_sub(1).min(MAX_DEGREE) {
            let next = product(&columns[columns.len() - 1], &ranks);
            extend(&mut columns, next);
        }
        columns.drain(..columns.len().min(1));
        Self { columns, is_truncated: levels.len() > MAX_DEGREE + 1 }
    }

    /// `classes` are numbered from 0.
    pub fn of_classes(classes: &[Option<usize>]) -> Self {
        let mut columns = Vec::new();
        extend(&mut columns, indicator(classes, Option::is_some));
        for class in 1..=classes.iter().flatten().copied().max().unwrap_or(0) {
            extend(&mut columns, indicator(classes, |own| *own == Some(class)));
        }
        columns.drain(..columns.len().min(1));
        Self { columns, is_truncated: false }
    }

    /// Adds the contrast between the rows that have a value and those that do not.
    pub fn with_absence(mut self, is_absent: &[bool]) -> Self {
        self.columns.extend(
            Self::of_classes(&is_absent.iter().map(|&a| Some(a.into())).collect::<Vec<_>>())
                .columns,
        );
        self
    }

    /// Whether the two rise or fall together exactly.
    pub fn moves_with(&self, other: &Self) -> bool {
        let firsts = self.columns.first().zip(other.columns.first());
        firsts.is_some_and(|(own, others)| dot(own, others).abs() > 1.0 - 1e-9)
    }
}

/// Shares of the response's variance.
pub struct Shares {
    /// By factor: what it explains alone, the first-order index.
    pub alone: Vec<f64>,
    /// By factor: that, and what it explains together with one other.
    pub total: Vec<f64>,
    pub unexplained: f64,
}

/// A factor's position, and that of one of its contrasts.
type Part = (usize, usize);

/// `response` must vary.
pub fn decompose(factors: &[Contrasts], response: &[f64]) -> Shares {
    let rows = response.len();
    let mut basis = Vec::new();
    extend(&mut basis, vec![1.0; rows]);
    let mut residual = response.to_vec();
    remove(&mut residual, &basis[0]);
    let variance = dot(&residual, &residual);

    let mut terms = terms(factors);
    let column = |&(first, second): &(Part, Option<Part>)| {
        let contrast = |(factor, at): Part| &factors[factor].columns[at];
        second.map_or_else(|| contrast(first).clone(), |b| product(contrast(first), contrast(b)))
    };
    // Where most combinations have a row, every term can be estimated. Elsewhere the best of many
    // terms fits some noise, and must beat the risk inflation criterion (Foster and George, 1994).
    let cells: f64 = factors.iter().map(|factor| (factor.columns.len() + 1) as f64).product();
    let is_grid = cells <= 4.0 * rows as f64 && !factors.iter().any(|factor| factor.is_truncated);
    let penalty = if is_grid { 0.0 } else { 2.0 * libm::log(terms.len().max(2) as f64) };

    let mut shares = Shares {
        alone: vec![0.0; factors.len()],
        total: vec![0.0; factors.len()],
        unexplained: 1.0,
    };
    loop {
        let mut ranked: Vec<(f64, (Part, Option<Part>))> = Vec::new();
        for term in std::mem::take(&mut terms) {
            let column = column(&term);
            let fit = dot(&column, &residual);
            // Rounded, so that a product which only repeats a contrast stays behind it.
            let share = libm::round(1e9 * fit * fit / dot(&column, &column) / variance) / 1e9;
            ranked.extend(share.is_finite().then_some((share, term)));
        }
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));

        let before = basis.len();
        // Weaker terms wait for the next pass, as the strong ones may account for their fit.
        let least = ranked.first().map_or(0.0, |best| best.0 / 4.0).max(MIN_SHARE);
        for (promise, term) in ranked {
            let has_room = basis.len() < rows.min(MAX_TERMS);
            if promise < least || !has_room {
                terms.push(term);
                continue;
            }
            if !extend(&mut basis, column(&term)) {
                continue;
            }
            let new = &basis[basis.len() - 1];
            let fit = dot(new, &residual);
            let share = fit * fit / variance;
            let noise = (shares.unexplained - share) / (rows - basis.len()) as f64;
            if share < MIN_SHARE || (!is_grid && (noise.is_nan() || share <= penalty * noise)) {
                basis.pop();
                terms.push(term);
                continue;
            }
            remove(&mut residual, new);
            shares.unexplained = (shares.unexplained - share).max(0.0);
            shares.total[term.0.0] += share;
            match term.1 {
                Some((other, _)) => shares.total[other] += share,
                None => shares.alone[term.0.0] += share,
            }
        }
        if basis.len() == before {
            return shares;
        }
        terms.sort_by_key(|&(first, second)| (second, first));
    }
}

/// Each contrast, then the products of two factors' contrasts.
fn terms(factors: &[Contrasts]) -> Vec<(Part, Option<Part>)> {
    let mut parts: Vec<Part> = Vec::new();
    for (factor, contrasts) in factors.iter().enumerate() {
        parts.extend((0..contrasts.columns.len()).map(|at| (factor, at)));
    }
    let degree = |(factor, at): Part| if factors[factor].is_truncated { at + 1 } else { 0 };
    let mut terms: Vec<_> = parts.iter().map(|&part| (part, None)).collect();
    for &first in &parts {
        let later = parts.iter().filter(|second| second.0 > first.0);
        let smooth = later.filter(|&&second| degree(first) + degree(second) <= MAX_DEGREE);
        terms.extend(smooth.map(|&second| (first, Some(second))));
    }
    terms
}

/// Adds what is new in `column` to an orthonormal basis, and says whether anything was.
fn extend(basis: &mut Vec<Vec<f64>>, mut column: Vec<f64>) -> bool {
    let whole = dot(&column, &column);
    for known in basis.iter() {
        remove(&mut column, known);
    }
    let new = dot(&column, &column);
    let is_new = new > 1e-10 * whole;
    if is_new {
        let length = libm::sqrt(new);
        basis.push(column.into_iter().map(|cell| cell / length).collect());
    }
    is_new
}

/// Takes from `column` its part along `unit`.
fn remove(column: &mut [f64], unit: &[f64]) {
    let along = dot(column, unit);
    for (cell, unit) in column.iter_mut().zip(unit) {
        *cell -= along * unit;
    }
}

fn indicator<T>(cells: &[T], test: impl Fn(&T) -> bool) -> Vec<f64> {
    cells.iter().map(|cell| f64::from(u8::from(test(cell)))).collect()
}

fn product(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a * b).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
