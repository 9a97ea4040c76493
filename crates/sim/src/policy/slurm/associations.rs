//! The tree of accounts and users.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::slurm::Association;

pub(super) const ROOT: u32 = 0;
/// Only a loop of parents, which a spec's overrides could make, goes deeper.
const MAX_DEPTH: usize = 64;

/// A user, an account and a partition. An account has only the second.
type Key = (Arc<str>, Arc<str>, Arc<str>);

/// An association's number is above its parent's.
pub(super) struct Tree {
    pub all: Vec<Association>,
    pub parents: Vec<u32>,
    numbers: BTreeMap<Key, u32>,
}

impl Tree {
    pub fn new(listed: &[Association]) -> Self {
        let accounts: BTreeMap<&str, &Association> =
            listed.iter().filter(|it| it.user.is_empty()).map(|it| (&*it.account, it)).collect();
        let mut tree = Self { all: Vec::new(), parents: Vec::new(), numbers: BTreeMap::new() };
        let root = Association { account: "root".into(), ..Association::default() };
        tree.add(accounts.get("root").map_or(root, |&root| root.clone()), ROOT);
        for association in listed {
            let account = tree.listed_account(&association.account, &accounts, 0);
            if !association.user.is_empty() {
                tree.add(association.clone(), account);
            }
        }
        tree
    }

    fn listed_account(
        &mut self,
        name: &Arc<str>,
        listed: &BTreeMap<&str, &Association>,
        depth: usize,
    ) -> u32 {
        match (self.find("", name, ""), listed.get(&**name)) {
            (None, Some(&account)) if depth < MAX_DEPTH => {
                let parent = self.listed_account(&account.parent, listed, depth + 1);
                self.add(account.clone(), parent)
            }
            _ => self.account(name),
        }
    }

    /// One that the listing lacks is added under the root.
    fn account(&mut self, name: &Arc<str>) -> u32 {
        if name.is_empty() {
            return ROOT;
        }
        self.add(Association { account: Arc::clone(name), ..Association::default() }, ROOT)
    }

    /// Leaves one that is there as it is.
    fn add(&mut self, association: Association, parent: u32) -> u32 {
        let Association { user, account, partition, .. } = association.clone();
        *self.numbers.entry((user, account, partition)).or_insert_with(|| {
            self.all.push(association);
            self.parents.push(parent);
            self.all.len() as u32 - 1
        })
    }

    pub fn find(&self, user: &str, account: &str, partition: &str) -> Option<u32> {
        self.numbers.get(&(user.into(), account.into(), partition.into())).copied()
    }

    /// The association under which a job runs. People leave a site, so the listing may lack it: it
    /// then gets one share. A job with no account has one of its user's.
    pub fn of_job(&mut self, user: &str, account: &Arc<str>, partition: &str) -> u32 {
        let user: Arc<str> = if user.is_empty() { "(unknown)".into() } else { user.into() };
        let mut account = Arc::clone(account);
        if account.is_empty() {
            let first =
                self.numbers.range((Arc::clone(&user), Arc::default(), Arc::default())..).next();
            let own = first.map(|(key, _)| key).filter(|key| key.0 == user);
            account = Arc::clone(own.map_or(&self.all[0].account, |key| &key.1));
        }
        self.find(&user, &account, partition).unwrap_or_else(|| {
            let parent = self.account(&account);
            self.add(Association { user, account, ..Association::default() }, parent)
        })
    }

    /// An association and its ancestors, upwards.
    pub fn lineage(&self, number: u32) -> impl Iterator<Item = (u32, &Association)> {
        let parent = |&number: &u32| (number != ROOT).then(|| self.parents[number as usize]);
        std::iter::successors(Some(number), parent)
            .map(|number| (number, &self.all[number as usize]))
    }

    /// The nearest value on the way up.
    pub fn inherited<'t, T>(
        &'t self,
        number: u32,
        value: impl Fn(&'t Association) -> Option<T>,
    ) -> Option<T> {
        self.lineage(number).find_map(|(_, association)| value(association))
    }
}
