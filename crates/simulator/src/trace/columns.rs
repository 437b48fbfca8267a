//! The titles that each column goes by, in lower case and without punctuation. The first is the usual one.

pub type Titles = &'static [&'static str];

pub const NAME: Titles = &["name", "jobid", "jobidraw", "job", "id", "jobname"];
pub const SUBMITTED: Titles = &["submitted", "submit", "submissiontime", "submittime", "creationtime", "arrival"];
pub const DURATION: Titles = &["duration", "runtime", "elapsedraw", "elapsed"];
pub const STARTED: Titles = &["started", "start", "starttime", "scheduledtime"];
pub const FINISHED: Titles = &["finished", "end", "endtime", "deletiontime"];
pub const LIMIT: Titles = &["timelimit", "limit"];
pub const QUEUE: Titles = &["queue"];
pub const PRIORITY: Titles = &["priority"];
pub const PODS: Titles = &["pods"];
pub const GPUS: Titles = &["gpus", "gpu", "numgpu", "numgpus", "size"];
pub const GPUS_PER_POD: Titles = &["gpusperpod"];
pub const GPU_MILLIS: Titles = &["gpumilli"];
pub const CPU: Titles = &["cpu", "cpus"];
pub const CPU_MILLIS: Titles = &["cpumilli"];
pub const MEMORY: Titles = &["memory"];
pub const MEMORY_MIB: Titles = &["memorymib"];
pub const MODEL: Titles = &["gpumodel", "model", "gpuspec"];
pub const TOPOLOGY: Titles = &["topology"];

pub const NODE: Titles = &["node", "sn", "hostname", "nodename", "name"];
pub const RACK: Titles = &["rack"];
pub const BLOCK: Titles = &["block"];

pub const TRES: [Titles; 2] = [&["alloctres"], &["reqtres"]];
pub const GRES: [Titles; 2] = [&["allocgres"], &["reqgres"]];
pub const SLURM_CPUS: Titles = &["ncpus", "alloccpus", "reqcpus"];
pub const SLURM_NODES: Titles = &["nnodes", "allocnodes", "reqnodes"];
pub const LIMIT_MINUTES: Titles = &["timelimitraw"];
pub const SLURM_QUEUE: Titles = &["account", "partition"];

/// Those by which a header is known.
pub const TELLING: &[Titles] = &[
    NAME,
    SUBMITTED,
    DURATION,
    STARTED,
    FINISHED,
    LIMIT,
    QUEUE,
    PRIORITY,
    PODS,
    GPUS,
    GPUS_PER_POD,
    CPU,
    CPU_MILLIS,
    MEMORY,
    MEMORY_MIB,
    MODEL,
    NODE,
    RACK,
    TRES[0],
    TRES[1],
    SLURM_CPUS,
    SLURM_QUEUE,
];

/// A title as these lists spell it.
pub fn normalised(title: &str) -> String {
    let title = title.to_lowercase();
    let bare = ["(s)", "(sec)", "(seconds)"].iter().find_map(|unit| title.strip_suffix(unit)).unwrap_or(&title);
    bare.chars().filter(|character| character.is_alphanumeric()).collect()
}
