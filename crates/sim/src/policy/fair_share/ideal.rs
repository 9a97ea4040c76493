//! The yardstick of fairness: each user's weighted max-min share if GPUs could be divided freely.

use super::books::Books;

#[derive(Clone, Copy, Debug)]
struct Claim {
    owner: usize,
    weight: f64,
    /// The GPUs wanted and then, after [`level`], those deserved.
    gpus: f64,
}

#[derive(Debug, Default)]
pub(super) struct Ideal {
    /// For each pool, the GPUs of its subtree that better tiers have left.
    left: Vec<f64>,
    class_gpus: Vec<f64>,
    claims: Vec<Claim>,
}

impl Ideal {
    /// Credits each account with its share of the last `elapsed_s`. Tiers, caps and pools bind as
    /// they do in an epoch, and a job wants its full size until it ends.
    pub fn pass(&mut self, books: &mut Books, per_node: u32, elapsed_s: f64) {
        let Books { rules, classes, accounts, tally, nodes, .. } = books;
        let gpus_of = |nodes: u32| f64::from(nodes * per_node);
        self.left.clear();
        self.left.extend(rules.pools.iter().map(|pool| {
            let down: u32 = nodes.down_nodes[pool.subtree.clone()].iter().sum();
            gpus_of(rules.pools[pool.subtree.end - 1].own_nodes.end - pool.own_nodes.start - down)
        }));
        self.class_gpus.clear();
        self.class_gpus.extend(classes.iter().zip(&rules.classes).map(|(book, class)| {
            let wanted: u64 = book.active.iter().map(|&at| accounts[at].unfinished_gpus).sum();
            (wanted.min((class.cap - book.held_elsewhere).into()) as f64)
                .min(gpus_of(class.nodes.len() as u32))
        }));
        for tier in &rules.tiers {
            let within = |pool: usize| {
                let (classes, subtree) = (&rules.classes, &rules.pools[pool].subtree);
                tier.clone().filter(move |&class| subtree.contains(&classes[class].pools.start))
            };
            for pool in (0..self.left.len()).rev() {
                self.claims.clear();
                self.claims.extend(within(pool).map(|owner| Claim {
                    owner,
                    weight: rules.classes[owner].weight.into(),
                    gpus: self.class_gpus[owner],
                }));
                level(&mut self.claims, self.left[pool]);
                for claim in &self.claims {
                    self.class_gpus[claim.owner] = claim.gpus;
                }
            }
            for (pool, left) in self.left.iter_mut().enumerate() {
                *left -= within(pool).map(|class| self.class_gpus[class]).sum::<f64>();
                // Rounding must not leave a crumb that gives a worse tier a positive ideal.
                *left = if *left < 1e-6 { 0.0 } else { *left };
            }
        }
        for (book, &gpus) in classes.iter().zip(&self.class_gpus) {
            self.claims.clear();
            self.claims.extend(book.active.iter().map(|&owner| Claim {
                owner,
                weight: 1.0,
                gpus: accounts[owner].unfinished_gpus as f64,
            }));
            level(&mut self.claims, gpus);
            for claim in &self.claims {
                tally.accounts[claim.owner].ideal_gpu_s += claim.gpus * elapsed_s;
            }
        }
    }
}

/// Cuts the claims down to their weighted max-min shares of `capacity`.
fn level(claims: &mut [Claim], mut capacity: f64) {
    if claims.iter().map(|claim| claim.gpus).sum::<f64>() <= capacity {
        return;
    }
    claims.sort_unstable_by(|a, b| {
        (a.gpus / a.weight).total_cmp(&(b.gpus / b.weight)).then(a.owner.cmp(&b.owner))
    });
    let mut weight: f64 = claims.iter().map(|claim| claim.weight).sum();
    for claim in claims {
        claim.gpus = claim.gpus.min(capacity * claim.weight / weight);
        capacity -= claim.gpus;
        weight -= claim.weight;
    }
}
