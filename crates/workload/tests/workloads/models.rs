//! Which model a job gets, and when.

use std::collections::BTreeSet;

use gpusweep_sim::{Needs, Workload};

use crate::replay::run;
use crate::samples::TIRESIAS;
use crate::{Folder, measured, needs};

fn unnamed() -> Folder {
    Folder::with(format!("submit_s,duration_s,gpus\n{}", "0,100,16\n".repeat(200)))
}

fn stages() -> Needs {
    needs(|needs| needs.stages = true)
}

fn footprints() -> Needs {
    needs(|needs| needs.footprints = true)
}

/// Each measured job's model, with its size in tenths of a MB.
fn models(workload: &Workload) -> Vec<(&str, u32)> {
    let of_jobs = measured(workload).iter().map(|job| workload.model(job));
    of_jobs.map(|model| (&*model.name, model.footprint.tensors.iter().sum())).collect()
}

#[test]
fn every_synthetic_model_has_its_own_tensors() {
    let workload = Folder::new().point("").workload;
    assert_eq!(
        Vec::from_iter(BTreeSet::from_iter(models(&workload))),
        [
            ("a2c", 64),
            ("bert", 4201),
            ("dqn", 64),
            ("gpt2", 4759),
            ("resnet18", 448),
            ("shufflenet_v2_x1_0", 87),
            ("vgg16", 5268),
            ("vgg19", 5471)
        ]
    );
}

#[test]
fn one_draw_gives_a_job_its_stages_tensors_and_memory() {
    let folder = unnamed();
    let [staged, sized] = [stages(), footprints()]
        .map(|needs| folder.try_point("trace=trace", needs).unwrap().workload);
    assert_eq!(models(&staged), models(&sized));
    assert_eq!(BTreeSet::from_iter(models(&sized)).len(), 8);
    for job in &staged.jobs {
        assert!((staged.duration_s(job) - 100.0).abs() < 1e-9);
        assert_eq!(staged.model(job).restart_s, 10.0);
    }
}

#[test]
fn the_mix_is_weighted_by_repeats_and_has_no_order() {
    let folder = unnamed();
    for source in ["trace=trace", "jobs=200"] {
        let point =
            |mix: &str| folder.try_point(&format!("{source}; {mix}"), footprints()).unwrap();
        let mixed = point("models=bert,resnet50,bert,bert");
        let names: Vec<&str> = models(&mixed.workload).iter().map(|model| model.0).collect();
        assert_eq!(BTreeSet::from_iter(&names), BTreeSet::from([&"bert", &"resnet50"]));
        assert!((130..170).contains(&names.iter().filter(|&&name| name == "bert").count()));

        let all = "models=vgg19,vgg16,shufflenet_v2_x1_0,resnet18,gpt2,dqn,bert,a2c";
        for (one, other) in
            [(mixed, point("models=resnet50,bert,bert,bert")), (point(""), point(all))]
        {
            assert_eq!((one.identity, one.workload), (other.identity, other.workload));
        }
    }
}

#[test]
fn no_model_is_drawn_for_a_metric_alone() {
    let folder = unnamed();
    let point = folder.point("trace=trace; models=bert; seed=5");
    assert_eq!(point.identity, folder.point("trace=trace").identity);
    for (set, is_known) in [("", false), ("network.node_gbps=10", true), ("placement=skew", true)] {
        let outcome = run(&folder.library(), &format!("trace=trace; {set}"));
        for metric in ["mean_node_load_mb", "peak_node_load_mb"] {
            assert_eq!(outcome.metric(metric).is_some(), is_known, "{metric} with `{set}`");
        }
    }
}

#[test]
fn the_network_costs_a_job_the_same_whether_or_not_its_policy_needs_stages() {
    for model in ["", "bert"] {
        let folder = Folder::with(format!("submit_s,duration_s,gpus,model\n0,100,16,{model}\n"));
        let iteration_ms = |needs: Needs| {
            let workload = folder.try_point("trace=trace; models=bert", needs).unwrap().workload;
            workload.model(&workload.jobs[0]).iteration_ms
        };
        let network = needs(|needs| (needs.footprints, needs.iteration_times) = (true, true));
        assert_eq!([network, stages(), footprints()].map(iteration_ms), [244.0, 244.0, 1000.0]);
    }
}

#[test]
fn a_named_model_without_the_needed_figures_is_refused_until_it_is_mapped() {
    let folder = Folder::with(TIRESIAS);
    assert_eq!(models(&folder.point("trace=trace").workload), [("googlenet", 0), ("vgg19", 5471)]);
    for needs in [stages(), footprints()] {
        let error = folder.try_point("trace=trace", needs).unwrap_err();
        assert!(error.message.contains("set `workload.model_map.googlenet` to"), "{error}");
    }
    for needs in [Needs::default(), stages(), footprints()] {
        let mapped = folder.try_point("trace=trace; model_map.GoogLeNet=bert", needs).unwrap();
        assert_eq!(models(&mapped.workload), [("bert", 4201), ("vgg19", 5471)]);
    }

    let staged =
        folder.try_point("trace=trace; model_map.googlenet=draw", stages()).unwrap().workload;
    // vgg19 on 12 GPUs takes the profile for 16.
    let listed = staged.model(&staged.jobs[1]);
    assert_eq!((listed.iteration_ms, listed.stages.unwrap().network_ms), (302.0, 123.0));
    assert_eq!(staged.jobs[1].iterations, 164.0 / 0.302);
    assert!(staged.model(&staged.jobs[0]).stages.is_some());
}

#[test]
fn a_mix_or_a_map_that_cannot_serve_is_refused() {
    for (folder, set, cause) in [
        (unnamed(), "models=resnet50", "`resnet50` has none"),
        (unnamed(), "trace=trace; models=resnet50", "`resnet50` has none"),
        (unnamed(), "trace=trace; models=", "lists no model"),
        (Folder::with(TIRESIAS), "trace=trace; model_map.googlenet=alexnet", "`alexnet` has none"),
        (unnamed(), "trace=trace; model_map.a-b=bert; model_map.AB=dqn", "the same model"),
    ] {
        let error = folder.try_point(set, stages()).unwrap_err();
        assert!(error.message.contains(cause), "{set}: {error}");
    }
}

#[test]
fn a_name_is_known_without_its_case_hyphens_or_remark() {
    let folder = Folder::with(
        "submit_s,duration_s,gpus,model\n0,1,1,ResNet-18 (batch size 64)\n1,1,1,LM (batch size 5)\n",
    );
    let workload = folder.try_point("trace=trace; model_map.lm=gpt2", stages()).unwrap().workload;
    assert_eq!(models(&workload), [("resnet18", 448), ("gpt2", 4759)]);
}
