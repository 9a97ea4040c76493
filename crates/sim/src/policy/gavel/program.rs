//! A linear or second-order cone program, solved by Clarabel's interior-point method.

use clarabel::algebra::CscMatrix;
use clarabel::solver::{DefaultSettings, DefaultSolver, IPSolver, SolverStatus, SupportedConeT};

/// The rows of one second-order cone: the first is at least the length of the other two.
pub(super) const CONE_ROWS: usize = 3;

/// Absolute, so an objective of a thousandth still has six digits.
const TOLERANCE: f64 = 1e-9;

/// Minimise `costs · x` over `x >= 0`, such that `bounds - A x` is not negative in its first rows,
/// and lies in a cone for each [`CONE_ROWS`] of the rest.
#[derive(Default)]
pub(super) struct Program {
    pub bounds: Vec<f64>,
    pub linear_rows: usize,
    costs: Vec<f64>,
    /// The entries of `A`. Those at one place add up.
    variables: Vec<usize>,
    rows: Vec<usize>,
    values: Vec<f64>,
}

pub(super) struct Solution {
    pub x: Vec<f64>,
    /// By row. A further variable lowers the minimum only if its column has a negative price.
    pub prices: Vec<f64>,
}

impl Program {
    pub fn add_variable(&mut self, cost: f64) {
        self.costs.push(cost);
    }

    /// Adds to the column of the last variable.
    pub fn add_entry(&mut self, row: usize, value: f64) {
        self.variables.push(self.costs.len() - 1);
        self.rows.push(row);
        self.values.push(value);
    }

    /// The solver is given the dual, in which a variable is one row and needs no other for its sign.
    pub fn solve(&self) -> Result<Solution, String> {
        let (variables, rows) = (self.costs.len(), self.bounds.len());
        let matrix = CscMatrix::new_from_triplets(
            variables + rows,
            rows,
            self.variables.iter().copied().chain(variables..variables + rows).collect(),
            self.rows.iter().copied().chain(0..rows).collect(),
            self.values.iter().map(|value| -value).chain(vec![-1.0; rows]).collect(),
        );
        let mut limits = self.costs.clone();
        limits.resize(variables + rows, 0.0);
        let mut cones = vec![SupportedConeT::NonnegativeConeT(variables + self.linear_rows)];
        cones.resize(
            1 + (rows - self.linear_rows) / CONE_ROWS,
            SupportedConeT::SecondOrderConeT(CONE_ROWS),
        );
        // The rows are of one scale already, and each step corrects the error of the one before.
        let settings = DefaultSettings {
            verbose: false,
            tol_gap_abs: TOLERANCE,
            tol_gap_rel: TOLERANCE,
            tol_feas: TOLERANCE,
            presolve_enable: false,
            equilibrate_enable: false,
            iterative_refinement_enable: false,
            ..DefaultSettings::default()
        };
        let quadratic = CscMatrix::zeros((rows, rows));
        let mut solver =
            DefaultSolver::new(&quadratic, &self.bounds, &matrix, &limits, &cones, settings)
                .map_err(|error| error.to_string())?;
        solver.solve();
        let mut solution = solver.solution;
        if !matches!(solution.status, SolverStatus::Solved | SolverStatus::AlmostSolved) {
            return Err(solution.status.to_string());
        }
        solution.z.truncate(variables);
        Ok(Solution { x: solution.z, prices: solution.x })
    }
}
