//! A small made-up file in each format.

pub const GPUSWEEP: &str = "\
job_id,submit_s,duration_s,gpus,model,user,priority,queue,requested_s,min_gpus,model_scale,status
a,10,1200.5,8,vgg19,ana,0,prod,3600,2,3,completed
b,25,300,1,bert,ben,1,dev,,,,failed
c,40,0,1,,ana,0,dev,,,,failed
d,55,45,0,,ana,0,dev,,,,completed
e,70,45,2,,ana,,dev,,,,CANCELED
";

pub const MURI: &str = "\
job_id,num_gpu,submit_time,iterations,model_name,duration,iteration_time,resource_time_0,resource_time_1,resource_time_2,priority
0,1,0,1000,dqn,999,500,446,8,0,1
1,3,1500,40,a2c,999,250,0.5,8,0.25,0
2,1,2500,10,dqn,999,500,446,8,0,0
";

pub const TIRESIAS: &str = "\
job_id,num_gpu,submit_time,iterations,model_name,duration,model_scale
7,12,30,606,vgg19,164,2
8,1,17,133,googlenet,147,1
";

pub const ITP: &str = "job_id,submission_time,duration,num_gpu\n5d-c3,900,604,16\n";

pub const PHILLY: &str = r#"[
{"status": "Pass", "vc": "ee9e8c", "jobid": "app_1", "user": "ce2f", "submitted_time": "2017-10-07 01:00:00",
 "attempts": [
  {"start_time": "2017-10-07 01:01:00", "end_time": "2017-10-07 01:02:00",
   "detail": [{"ip": "m1", "gpus": ["gpu0", "gpu1"]}, {"ip": "m2", "gpus": ["gpu0"]}]},
  {"start_time": "None", "end_time": null, "detail": []},
  {"start_time": "2017-10-07 02:00:00", "end_time": "2017-10-07 02:00:30", "detail": []}]},
{"status": "Killed", "vc": "ee9e8c", "jobid": "app_2", "user": "ce2f", "submitted_time": "2017-10-07 00:00:00",
 "attempts": []},
{"status": "Pass", "vc": "ee9e8c", "jobid": "app_3", "user": "ce2f", "submitted_time": "2017-10-07 03:00:00",
 "attempts": [{"start_time": "2017-10-07 03:00:01", "end_time": "", "detail": [{"ip": "m1", "gpus": ["gpu0"]}]}]}
]"#;

pub const PHILLY_CSV: &str = "\
timestamp,duration,num_gpus,gpu_time,cluster
2017-10-09 07:00:00,66.0,2,132.0,6214e9
2017-10-09 06:00:00,10.0,1,10.0,103959
";

pub const HELIOS: &str = "\
job_id,user,vc,gpu_num,cpu_num,node_num,state,submit_time,start_time,end_time,duration,queue
11,uA,vcA,4,16,1,COMPLETED,2020-06-09 18:00:00,2020-06-09 18:00:07,2020-06-09 18:01:07,60,7
12,uB,vcA,0,16,1,FAILED,2020-06-09 18:00:10,2020-06-09 18:00:10,2020-06-09 18:00:20,10,0
13,uB,vcB,1,4,1,CANCELLED,2020-06-10 18:00:00,2020-06-10 18:00:00,2020-06-10 18:00:30,30,0
";

pub const VENUS: &str = "job_id,arrival_s,service_sec,gpu_count\n36#0,5.0,172800.0,32\n";

pub const FLEETSIM: &str = "\
# a slice, with a comma
job_id,user,tenant,submit_time,num_chips,duration_s,walltime_limit_s,final_status
76,uH,vcv,5835000000,128,24.0,30.0,CANCELED
";

pub const ACME: &str = "\
job_id,user,gpu_num,type,state,submit_time,start_time,end_time,duration,queue,gpu_time
x,u1,64,Other,FAILED,2023-05-17 19:00:58+08:00,2023-05-17 19:01:08+08:00,2023-05-17 19:01:16+08:00,18,10,1152
y,u1,8,Other,FAILED,2023-05-17 11:01:00+00:00,2023-05-17 11:01:00+00:00,2023-05-17 11:01:05+00:00,5,0,40
z,u1,8,Other,CANCELLED,2023-05-17 11:02:00+00:00,,,,,
";

pub const OPENB: &str = "\
name,cpu_milli,num_gpu,gpu_milli,qos,pod_phase,creation_time,deletion_time,scheduled_time
p0,6000,1,460,LS,Running,100,900,150
p1,6000,0,0,BE,Running,110,900,110
p2,6000,2,1000,LS,Pending,120,900,
";

pub const PAI_TASKS: &str = "\
j1,worker,3.0,Terminated,1010.0,1100.0,600.0,29.3,50.0,MISC
j2,tensorflow,1.0,Failed,2000.0,2050.0,600.0,29.3,200.0,V100
j1,ps,1.0,Terminated,1005.0,1090.0,600.0,29.3,,
j3,worker,1.0,Running,2100.0,,600.0,29.3,100.0,T4
j4,worker,1.0,Terminated,2200.0,2300.0,600.0,29.3,0.0,
";

pub const PAI_JOBS: &str = "\
j1,i1,ana,Terminated,1000.0,1100.0
j3,i3,ben,Running,2090.0,
j4,i4,ben,Terminated,2190.0,2300.0
j9,i9,ben,Waiting,2500.0,
";

pub const GAVEL_7: &str = "\
LM (batch size 5)\tpython3 main.py\t--steps\t1\t1000\t6.500000\t1
LM (batch size 5)\tpython3 main.py\t--steps\t1\t1000\t9.000000\t8
";

pub const GAVEL_10: &str =
    "LM (batch size 5)\tpython3 main.py\tlm\t--steps\t1\t400\t2\t1\t-1.000000\t30\n";

pub const THROUGHPUTS: &str = r#"{
"v100": {"('LM (batch size 5)', 1)": {"null": 4.0, "('LM (batch size 5)', 1)": [2.0, 2.0]},
         "('LM (batch size 5)', 2)": {"null": 8.0}},
"k80": {"('LM (batch size 5)', 1)": {"null": 0.5}}
}"#;

pub const SWF: &str = "\
; Version: 2.2
; MaxJobs: 99
  1   0  5  100.5  30 -1 -1 32  600 -1  1  7  1 -1  2  1 -1 -1
  2   8 -1     -1  -1 -1 -1  4  600 -1  5  7  1 -1  2  1 -1 -1
  3  12 -1      0   4 -1 -1 -1   -1 -1 -1  7  1 -1 -1 -1 -1 -1
  4  20 -1     50  -1 -1 -1  2   -1 -1 -1 -1  1 -1 -1 -1 -1 -1
  4  20 -1     20   2 -1 -1  2   -1 -1  2 -1  1 -1 -1 -1 -1 -1
";

pub const SACCT: &str = "\
JobID|User|Partition|State|Submit|Start|End|ElapsedRaw|TimelimitRaw|AllocTRES
101|ana|gpu|COMPLETED|2025-09-01T08:00:00|2025-09-01T08:00:05|2025-09-01T09:00:05|3600|120|cpu=8,gres/gpu:a100=2,gres/gpu=2,gres/gpumem=80G
101.batch|||COMPLETED|2025-09-01T08:00:05|2025-09-01T08:00:05|2025-09-01T09:00:05|3600||cpu=8,gres/gpu=2
102_4|ben|gpu|CANCELLED by 7|2025-09-01T08:10:00|2025-09-01T08:20:00|2025-09-01T08:21:00|60|UNLIMITED|gres/gpu:a100=1,gres/gpu:v100=3
103+0|ben|long|RUNNING|2025-09-01T09:00:00|2025-09-01T09:00:00|Unknown|500|60|gres/gpu=1
104|ben|cpu|COMPLETED|2025-09-01T09:00:00|2025-09-01T09:00:00|2025-09-01T09:00:09|9|60|cpu=4,mem=1G
105_[1-9]|ben|gpu|PENDING|2025-09-01T09:30:00|Unknown|Unknown|0|60|
106|ben|gpu|CANCELLED by 7|2025-09-01T09:30:00|None|2025-09-01T09:31:00|0|60|
107|ben|gpu|FAILED|2025-09-01T09:30:00|2025-09-01T09:31:00|2025-09-01T09:31:00|0|60|gres/gpu=1
";

/// Each format's name and sample. Gavel's need [`THROUGHPUTS`] beside them.
pub const ALL: [(&str, &str); 16] = [
    ("gpusweep", GPUSWEEP),
    ("muri", MURI),
    ("tiresias", TIRESIAS),
    ("itp", ITP),
    ("philly", PHILLY),
    ("philly-csv", PHILLY_CSV),
    ("helios", HELIOS),
    ("venus", VENUS),
    ("fleetsim", FLEETSIM),
    ("acme", ACME),
    ("openb", OPENB),
    ("pai", PAI_TASKS),
    ("gavel", GAVEL_7),
    ("gavel", GAVEL_10),
    ("swf", SWF),
    ("sacct", SACCT),
];

/// A folder in which any sample can be read as `trace`.
pub fn folder(trace: impl AsRef<[u8]>) -> crate::Folder {
    crate::Folder::with(trace).and("simulation_throughputs.json", THROUGHPUTS)
}
