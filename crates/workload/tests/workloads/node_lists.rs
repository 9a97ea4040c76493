//! `cluster.node_list`: from a file's rows to a cluster's groups.

use gpusweep_sim::cluster::Shape;
use gpusweep_sim::config::{ConfigError, Identity, Settings};
use gpusweep_workload::{Library, configure};

use crate::{Folder, given};

const OPENB: &str = "sn,cpu_milli,memory_mib,gpu,model\n\
    a,96000,393216,4,T4\nb,32500,1024,0,\nc,64000,2048,2,T4\nd,96000,393216,4,T4\ne,8000,512,1,A10\n";
const OPENB_GROUPS: &str = "1 `cpu` node of 0 GPUs, 32.5 CPUs, 1 GB; \
    1 `A10` node of 1 GPU, 8 CPUs, 0.5 GB; 1 `T4-1` node of 2 GPUs, 64 CPUs, 2 GB; \
    2 `T4-2` nodes of 4 GPUs, 96 CPUs, 384 GB";

fn read(library: &Library, set: &str) -> Result<(Shape, Identity), ConfigError> {
    let given = given(set);
    let mut settings = Settings::new(&given);
    configure(&mut settings, library)?;
    let shape = Shape::read(&mut settings)?;
    let list = settings.used().iter().find(|used| used.key == "cluster.node_list").unwrap();
    Ok((shape, list.identity))
}

fn try_shape(list: &str, set: &str) -> Result<Shape, ConfigError> {
    let folder = Folder::new().and("nodes", list);
    Ok(read(&folder.library(), &format!("cluster.node_list=nodes; {set}"))?.0)
}

#[track_caller]
fn groups(list: &str, set: &str) -> String {
    try_shape(list, set).unwrap().to_string()
}

#[test]
fn equal_nodes_form_a_group() {
    assert_eq!(groups(OPENB, ""), OPENB_GROUPS);
    let types: Vec<_> =
        try_shape(OPENB, "").unwrap().groups.into_iter().map(|group| group.gpu_type).collect();
    assert_eq!(types, [None, Some("A10".into()), Some("T4".into()), Some("T4".into())]);
}

#[test]
fn each_format_is_told_by_its_first_row() {
    let pai = "m1,CPU,96,512,0\nm2,V100,96,384,8\n";
    let expected =
        "1 `cpu` node of 0 GPUs, 96 CPUs, 512 GB; 1 `V100` node of 8 GPUs, 96 CPUs, 384 GB";
    assert_eq!(groups(pai, ""), expected);
    assert_eq!(groups(&format!("machine,gpu_type,cap_cpu,cap_mem,cap_gpu\n{pai}"), ""), expected);
    let philly = "machineId, number of GPUs, single GPU mem\nm0,2, 12GB\nm1,8, 24GB\n";
    assert_eq!(groups(philly, ""), "1 `12GB` node of 2 GPUs; 1 `24GB` node of 8 GPUs");
    let own = "node,gpus,gpu_type,cpus\nn1,8,A100 80GB,64\n";
    assert_eq!(groups(own, ""), "1 `A100_80GB` node of 8 GPUs, 64 CPUs");
    assert_eq!(groups("gpus\n4\n4\n", ""), "2 `gpu` nodes of 4 GPUs");
}

#[test]
fn a_spec_changes_listed_groups_and_adds_others() {
    let list = "gpus,gpu_type,cpus\n8,a,64\n4,b,32\n2,c,16\n";
    let set = "cluster.groups.a.nodes=0; cluster.groups.b.cpus=48; cluster.groups.Z.nodes=2; \
        cluster.cpus_per_node=10; cluster.memory_gb=100";
    let expected = "1 `b` node of 4 GPUs, 48 CPUs, 100 GB; 1 `c` node of 2 GPUs, 16 CPUs, 100 GB; \
        2 `Z` nodes of 8 GPUs, 10 CPUs, 100 GB";
    assert_eq!(groups(list, set), expected);
}

#[test]
fn a_list_is_hashed_by_its_content() {
    let folder =
        Folder::new().and("a", OPENB).and("b", OPENB).and("c", OPENB.replace("A10", "A30"));
    let identity = |name| read(&folder.library(), &format!("cluster.node_list={name}")).unwrap().1;
    assert_eq!(identity("a"), identity("b"));
    assert_ne!(identity("a"), identity("c"));
}

#[test]
fn a_faulty_list_is_refused_with_its_cause() {
    for (list, set, cause) in [
        (&*format!("{OPENB}a,1,1,1,T4\n"), "", "row 7: `a` in column `sn` is listed in row 2"),
        (&OPENB.replace("a,96000", "a,"), "", "row 2: column `cpu_milli` is empty"),
        (&OPENB.replace("memory_mib", "memory"), "", "lacks `memory_mib`"),
        ("gpus,cpu\n8,64\n", "", "did you mean `cpus`?"),
        ("gpus\n0.5\n", "", "is not a whole number"),
        ("gpus\n2000\n", "", "over the limit of 1024"),
        ("gpus\n0\n", "", "no node with GPUs"),
        ("a,b\n1,2\n", "", "nor is this a node list"),
        (OPENB, "cluster.nodes=4", "leave `cluster.nodes` out"),
        (OPENB, "cluster.groups.T4.speed=2", "none of the file's: cpu, A10, T4-1, T4-2"),
    ] {
        let message = try_shape(list, set).unwrap_err().message;
        assert!(message.contains(cause), "no {cause:?} in: {message}");
    }
}

#[test]
#[ignore = "needs $GPUSWEEP_REFERENCE"]
fn the_published_lists_have_their_stated_sizes() {
    let traces = format!("{}/traces", std::env::var("GPUSWEEP_REFERENCE").unwrap());
    let library = Library::new(&traces, &traces);
    for (file, nodes, gpus, gpu_type, of_type) in [
        ("openb/openb_node_list_all_node.csv", 1523, 6212, "T4", 842),
        ("openb/openb_node_list_gpu_node.csv", 1213, 6212, "V100M16", 195),
        ("pai/pai_machine_spec.csv", 1897, 6742, "V100", 832),
        ("philly/cluster_machine_list", 552, 2490, "12GB", 642),
    ] {
        let shape = read(&library, &format!("cluster.node_list={file}")).unwrap().0;
        let typed = shape.groups.iter().filter(|group| group.gpu_type.as_deref() == Some(gpu_type));
        let typed: u32 = typed.map(|group| group.total_gpus()).sum();
        assert_eq!((shape.nodes, shape.total_gpus(), typed), (nodes, gpus, of_type), "{file}");
    }
}
