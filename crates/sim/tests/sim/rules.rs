//! What the engine does with a policy or a placement that misbehaves.

use gpusweep_sim::cluster::{Cluster, NodeId, Resources};
use gpusweep_sim::config::{Kind, Param, Settings};
use gpusweep_sim::placement::{Demand, Layout, Placement, PlacementDef, PlacementPlan};
use gpusweep_sim::policy::{Policy, PolicyDef, PolicyPlan};
use gpusweep_sim::{JobId, Registry, RegistryError, Round, Status, Time};

use crate::harness::{given, jobs, try_run};

static MISDEED: Param<u32> = Param::count("rogue.misdeed", (0, 99), 0, "");

struct Rogue(u32);

fn on_node(node: u32, workers: u32) -> Layout {
    let mut layout = Layout::default();
    layout.add_workers(NodeId(node), workers);
    layout
}

impl Policy for Rogue {
    fn schedule(&mut self, round: &mut Round) {
        let first = JobId(0);
        match self.0 {
            0 => _ = round.place(JobId(2)),
            1 => _ = round.place(first) && round.place(first),
            2 => _ = round.is_placed(first) || round.place(first),
            3 => round.release(first),
            4 => round.wake_at(Time(-1.0)),
            5 if round.place(first) => round.set_iteration_s(first, f64::NAN),
            6 => round.share(first, JobId(1)),
            7 if round.is_placed(first) => round.release(first),
            7 => _ = round.place(first),
            8 => round.wake_at(round.now()),
            10 => _ = round.start(first) && round.start(first),
            11 => _ = round.place_at(first, &on_node(0, 5)),
            12 => _ = round.place_at(first, &on_node(u32::from(round.is_placed(first)), 6)),
            13 => {
                let mut layout = on_node(0, 6);
                layout.set_gpu_share(0);
                round.place_at(first, &layout);
            }
            14 => _ = round.reserve(first, NodeId(99), Resources::default(), &[]),
            15 if round.place(first) => round.delay(first, -1.0),
            16 => round.charge_restart(first),
            _ => {}
        }
    }
}

impl Placement for Rogue {
    fn place(&mut self, demand: &Demand, _: &Cluster, layout: &mut Layout) -> bool {
        layout.add_workers(
            NodeId(if self.0 == 1 { 99 } else { 0 }),
            demand.gpus - u32::from(self.0 == 2),
        );
        if self.0 == 3 {
            layout.add_server(NodeId(0));
        }
        true
    }
}

static ROGUE_POLICY: PolicyDef = PolicyDef::new("rogue", "", |settings, _| {
    let misdeed = settings.get(&MISDEED);
    Ok(PolicyPlan::new(move |_| Rogue(misdeed)).never_preempts())
})
.params(&[&MISDEED.decl]);

static ROGUE_PLACEMENT: PlacementDef = PlacementDef::new("rogue", "", |settings| {
    let misdeed = settings.get(&MISDEED);
    Ok(PlacementPlan::new(move || Rogue(misdeed)))
})
.params(&[&MISDEED.decl]);

fn registry() -> Registry {
    let mut registry = Registry::builtin();
    registry.add_policy(&ROGUE_POLICY).unwrap();
    registry.add_placement(&ROGUE_PLACEMENT).unwrap();
    registry
}

fn workload() -> gpusweep_sim::Workload {
    jobs(&[(0.0, 10.0, 6), (0.0, 10.0, 6), (5.0, 10.0, 1)])
}

#[test]
fn a_broken_rule_fails_the_run_and_names_its_author() {
    for (role, misdeed, rule) in [
        ("policy", 0, "a job cannot run before it arrives (job 2, at 0 s)"),
        ("policy", 1, "a job is placed only once at a time (job 0, at 0 s)"),
        ("policy", 2, "a job cannot run after it has ended (job 0, at 10 s)"),
        ("policy", 3, "only a placed job can be released"),
        ("policy", 4, "time never runs backwards"),
        ("policy", 5, "an iteration time is positive"),
        ("policy", 6, "a job shares only the GPUs of a placed job"),
        ("policy", 7, "a policy that declares `never_preempts`"),
        ("policy", 10, "a job is placed only once at a time"),
        ("policy", 11, "a job gets exactly its GPUs, but it was given 5 of 6"),
        ("policy", 12, "a policy that declares `never_preempts` moves no job (job 0, at 5 s)"),
        ("policy", 13, "only a placement that declares `names_gpus`"),
        ("policy", 14, "tasks go on nodes that exist"),
        ("policy", 15, "a cost is finite and not negative"),
        ("policy", 16, "only a placed job has a pace"),
        (
            "placement",
            0,
            "no node is overbooked, but node 0 was asked for 6 GPUs with 2 free (job 1, at 0 s)",
        ),
        ("placement", 1, "tasks go on nodes that exist"),
        ("placement", 2, "a job gets exactly its GPUs, but it was given 5 of 6"),
        ("placement", 3, "a job of 6 GPUs has 6 parameter servers, but 1 were placed"),
    ] {
        let error =
            try_run(&registry(), &workload(), &format!("{role}=rogue rogue.misdeed={misdeed}"))
                .unwrap_err()
                .to_string();
        assert!(error.starts_with(&format!("{role} `rogue` broke a rule: {rule}")), "{error}");
    }
}

#[test]
fn a_policy_that_starts_nothing_stalls() {
    for (misdeed, reason) in [(8, "no work was done"), (9, "nothing is due")] {
        let status =
            try_run(&registry(), &workload(), &format!("policy=rogue rogue.misdeed={misdeed}"))
                .unwrap()
                .status;
        assert!(
            matches!(&status, Status::Stalled(text) if text.starts_with("jobs 0, 1, 2 are stuck") && text.contains(reason)),
            "{status:?}"
        );
    }
}

#[test]
fn outside_components_are_marked_for_the_hash() {
    let given = given("policy=rogue");
    let mut settings = Settings::new(&given);
    registry().configure(&mut settings, &workload().facts()).unwrap();
    let external: Vec<_> = settings
        .components()
        .iter()
        .filter(|component| component.external)
        .map(|component| component.role)
        .collect();
    assert_eq!(external, ["policy"]);
}

#[test]
fn names_cannot_be_taken_twice() {
    static ALIAS: PolicyDef = PolicyDef::new("shortest", "", |_, _| Ok(PolicyPlan::ranked(|_| 0)));
    static NODES: Param<f64> = Param::float("cluster.nodes", Kind::POSITIVE, 1.0, "");
    static CLASH: PolicyDef =
        PolicyDef::new("clash", "", |_, _| Ok(PolicyPlan::ranked(|_| 0))).params(&[&NODES.decl]);
    assert_eq!(
        registry().add_policy(&ALIAS),
        Err(RegistryError::NameTaken { role: "policy", name: "shortest" })
    );
    assert_eq!(
        registry().add_policy(&CLASH),
        Err(RegistryError::NameTaken { role: "parameter", name: "cluster.nodes" })
    );
    assert_eq!(
        registry().add_placement(&ROGUE_PLACEMENT),
        Err(RegistryError::NameTaken { role: "placement", name: "rogue" })
    );
}
