//! The keys of `slurm.conf` that no `set` takes. One that is in no list here is named as unknown.

use super::Effect;

/// Whole families about daemons, logs, security, and what happens within a job.
const IRRELEVANT_PREFIXES: &str = "accountingstor acctgather auth backup bcast certmgr cpufreq \
    control cred debug extsensors healthcheck httpparser jobacctgather jobcomp jobcontainer \
    launch mail mpi namespace prep propagate scron slurmctld slurmd slurmsched srun switch task \
    tls unkillable urlparser x11";

const IRRELEVANT: &str = "allowspecresourcesusage batchstarttimeout cachegroups checkpointtype \
    clustername communicationparameters corespecplugin cryptotype dataparserparameters \
    defaultstoragehost defaultstorageloc defaultstoragepass defaultstorageport defaultstoragetype \
    defaultstorageuser dependencyparameters disablerootjobs eiotimeout enforcepartlimits epilog \
    epilogmsgtime epilogslurmctld epilogtimeout fastschedule firstjobid getenvtimeout gpufreqdef \
    grestypes groupupdateforce groupupdatetime hashplugin inactivelimit interactivestepoptions \
    jobcheckpointdir jobcredentialprivatekey jobcredentialpubliccertificate jobfileappend \
    keepalivetime killonbadexit killwait logtimeformat maxarraysize maxbatchrequeue maxdbdmsgs \
    maxjobcount maxjobid maxnodecount maxstepcount maxtaskspernode messagetimeout metricstype \
    minjobage plugindir plugstackconfig privatedata proctracktype prolog prologepilogtimeout \
    prologflags prologslurmctld prologtimeout rebootprogram reconfigflags resumefailprogram \
    resumeprogram resumerate resumetimeout resvepilog resvprolog returntoservice routeplugin \
    sallocdefaultcommand schedulerport schedulertimeslice slurmuser statesavelocation \
    suspendexcnodes suspendexcparts suspendexcstates suspendprogram suspendrate suspendtimeout \
    tcptimeout tmpfs trackwckey treewidth usepam vsizefactor waittime";

const UNMODELLED: &str = "burstbuffertype clifilterplugins completewait federationparameters \
    jobsubmitplugins licenses maxmempercpu maxmempernode mcsparameters mcsplugin \
    nodefeaturesplugins powerparameters powerplugin preemptexempttime preemptparameters \
    priorityparameters prioritysitefactorparameters prioritysitefactorplugin \
    priorityusageresetperiod requeueexit requeueexithold resvoverrun suspendtime topologyparam \
    topologyplugin";

const IRRELEVANT_OPTIONS: &str = "allow_zero_lic disable_hetjob_steps disable_job_shrink \
    disable_user_top enable_hetjob_steps enable_job_state_cache enable_user_top ignore_numa \
    ignore_constraint_validation ignore_prefer_validation kill_invalid_depend max_array_tasks \
    max_depend_depth max_script_size max_submit_line_size no_backup_scheduling no_env_cache \
    nohold_on_prolog_fail requeue_setup_env_fail salloc_wait_nodes sbatch_wait_nodes \
    spec_cores_first step_retry_count step_retry_time";

/// Whether a list of names, separated by spaces, has `key`.
pub(super) fn has(list: &str, key: &str) -> bool {
    list.split(' ').any(|name| name == key)
}

/// `key` is in lower case, here and below.
pub(super) fn effect(key: &str, value: &str) -> Effect {
    let is_of_family = IRRELEVANT_PREFIXES.split(' ').any(|prefix| key.starts_with(prefix));
    if has(UNMODELLED, key) {
        unless_off(value)
    } else if is_of_family || has(IRRELEVANT, key) {
        Effect::Irrelevant
    } else {
        Effect::Unknown
    }
}

/// For a key that is not modelled, and so is right only while it asks for nothing.
pub(super) fn unless_off(value: &str) -> Effect {
    let value = value.to_ascii_lowercase();
    let word = value.rsplit('/').next().unwrap_or_default();
    let is_off = word.chars().all(|c| "0:".contains(c))
        || has("none no default flat all unlimited infinite -1", word);
    if is_off { Effect::Irrelevant } else { Effect::Unmodelled }
}

/// Of `SchedulerParameters`.
pub(super) fn is_irrelevant_option(key: &str) -> bool {
    has(IRRELEVANT_OPTIONS, key)
}
