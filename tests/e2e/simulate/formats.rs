//! Traces in every format, and as people save them.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::*;
use crate::fixture::{assert_says, json};

const CLEAN: &str = "name,submitted,duration,gpus\nä,0,3600,8\nb,1800,90.5,4\nc,90000,1200,2\n";

fn gzipped(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn files_as_people_save_them_give_the_same_result() {
    let utf16 = |unit: fn(u16) -> [u8; 2]| format!("\u{feff}{CLEAN}").encode_utf16().flat_map(unit).collect();
    let texts = [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', "\t"),
format!("```csv\n{CLEAN}Total,91800,4890.5,14\n```"),
format!("\"{}\"", CLEAN.trim().replace(',', "\"|\"").replace('\n', "\"\n\"")),
        format!("Jobs, by name\n\nsep=,\n{}", CLEAN.replace("\nb", "\n\n,,,\nb")),
        "GPUs , Duration (s),NAME,Submitted\n2,20m,c,\"90,000\"\n4,00:01:30.5,b,1800\n8.0,1h,\"ä\",0".to_owned(),
        "name,submit,start,end,gpus\nä,2030-01-12,2030-01-12,2030-01-12T01:00:00Z,8\n\
         b,12/01/2030 12:30 AM,12/01/2030 01:00,12.01.2030 01:01:30.5,4\nc,13/01/2030 01:00,2030-01-13 03:00+02:00,2030/1/13 1:20,2"
            .to_owned(),
        "job_id,submission_time,duration,num_gpu\nä,1900000000,3600,8\nb,1900001800,90.5,4\nc,1900090000,1200,2".to_owned(),
    ];
    let clean = Desk::new().with("t", CLEAN).output("t --nodes 1x8 --per-job -");
    assert_says(&clean, "\nb,4,1800,3600,3690.5,");
    for content in texts.map(String::into_bytes).into_iter().chain([
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        gzipped(CLEAN),
    ]) {
        let shown = String::from_utf8_lossy(&content).into_owned();
        assert_eq!(Desk::new().with("stdin", content).output("--trace - --nodes 1x8 --per-job -"), clean, "{shown}");
    }
}

#[test]
fn swf_has_the_size_that_was_asked_for_and_skips_what_never_ran() {
    let swf = "; MaxProcs: 8\n;\n 1 10 5 100 3 -1 -1 4 50 -1 1 7 1 -1 -1 1 -1 -1\n 2 20 0 -1 1 -1 -1 1 9 -1 0 7 1 -1 -1 1 -1 -1\n\
               3 15 0 60 6 -1 -1 -1 -1 -1 1 9 1 -1 -1 1 -1 -1\n4 30 0 5 -1 -1 -1 -1 -1 -1 1 9 1 -1 -1 1 -1 -1\n";
    let desk = Desk::new().with("log", swf);
    let jobs = desk.jobs("log --nodes 8x1 --queue-by user", "name size submitted started finished queue");
    assert_eq!(jobs, ["1 4 10 10 110 user-7", "3 6 15 110 170 user-9"]);
    let skipped =
        json!([{"cause": "it has no positive run time", "count": 1}, {"cause": "it has no positive size", "count": 1}]);
    assert_eq!(desk.json("log --nodes 8x1")["skipped"], skipped);
}

#[test]
fn sacct_output_is_read_without_its_steps() {
    let sacct = "JobID|JobName|Account|Partition|Submit|Start|End|Elapsed|Timelimit|AllocTRES|State\n\
        7|a \"b|vision|gpu|2030-01-01T00:00:00|2030-01-01T05:00:00|2030-01-02T06:00:00|1-01:00:00|2-00:00:00|billing=8,cpu=8,gres/gpu:h100=8,gres/gpu=8,mem=64G,node=2|COMPLETED\n\
        7.batch|batch|vision||2030-01-01T05:00:00|2030-01-01T05:00:00|2030-01-02T06:00:00|1-01:00:00||cpu=4,gres/gpu=4,node=1|COMPLETED\n\
        8_1|c|speech|gpu|2030-01-01T00:01:00|2030-01-01T00:01:00|Unknown|10:30|UNLIMITED|cpu=1,gres/gpu:a100=1,mem=500M,node=1|RUNNING\n\
        9|d|speech|cpu|2030-01-01T00:02:00|2030-01-01T00:02:00|2030-01-01T00:03:00|00:01:00|Partition_Limit|cpu=64,mem=1T,node=1|FAILED\n\
        10|e|speech|gpu|2030-01-01T00:03:00|None|2030-01-01T00:04:00|00:00:00|01:00:00||CANCELLED by 5\n";
    let desk = Desk::new().with("sacct.txt", sacct);
    let jobs = desk.jobs("sacct.txt --nodes 1x8", "name size pods queue submitted started finished");
    assert_eq!(jobs, ["7 8 2 vision 0 0 90000", "8_1 1 1 speech 60 90000 90630", "9 0 1 speech 120 120 180"]);
    assert_eq!(desk.jobs("sacct.txt --nodes 4x2 --queue-by partition", "pods queue"), ["4 gpu", "1 gpu", "1 cpu"]);
    assert_says(
        &desk.run("sacct.txt --nodes 1x8").errors,
        "1 skipped, the first at sacct.txt:3: it is a step of a job",
    );

    let desk = desk.with("cpus.txt", "JobID|Submit|Elapsed|NCPUS\n1|2030-01-01T00:00:00|00:01:00|6\n");
    assert_eq!(desk.jobs("cpus.txt --nodes 8x1", "size pods finished"), ["6 6 60"]);
    assert_eq!(desk.jobs("cpus.txt sacct.txt --nodes 8x1", "size")[0], "0");
}

#[test]
fn openb_has_models_processors_and_fractions() {
    let nodes = "sn,cpu_milli,memory_mib,gpu,model\nold,8000,1024,2,P100\nnew,8000,1024,2,V100\n";
    let pods = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,creation_time,deletion_time,scheduled_time\n\
                a,6000,512,1,460,V100|A10,LS,Running,0,110,10\nb,6000,512,1,1000,V100,LS,Running,5,25,5\n\
                c,1000,512,0,0,P100,BE,Failed,7,9,7\nd,1000,512,1,1000,,BE,Pending,8,99,\n";
    let desk = Desk::new().with("nodes.csv", nodes).with("pods.csv", pods);
    for arguments in ["--nodes nodes.csv --trace pods.csv", "pods.csv nodes.csv"] {
        assert_eq!(
            desk.jobs(arguments, "name size nodes started finished"),
            ["a 1 new 0 100", "b 1 new 100 120", "c 0 old 7 9"]
        );
    }
    assert_says(&desk.run("pods.csv nodes.csv").errors, "pods.csv:2: a fraction of a GPU is rounded up");
    assert_eq!(desk.jobs("pods.csv --nodes 1x8", "started"), ["0", "5", "7"]);
}

#[test]
fn our_own_columns_give_pods_resources_and_priority_classes() {
    let class = "{apiVersion: kueue.x-k8s.io/v1beta2, kind: WorkloadPriorityClass, metadata: {name: urgent}, value: 9}";
    let trace = "name,submitted,duration,pods,gpus_per_pod,cpu,memory,priority\n\
                 a,0,10,2,0.5,3,1Gi,\nb,1,10,1,1,500m,3Gi,\nc,2,5,,4,,,urgent\nd,3,1,,1,,,unheard-of\n";
    let desk =
        Desk::new().with("t.csv", trace).with("class.yaml", class).with("n.csv", "node,gpus,cpu,memory\nn,4,8,4Gi");
    assert_eq!(
        desk.jobs("t.csv class.yaml n.csv", "name size pods started"),
        ["a 2 2 7", "b 1 1 17", "c 4 1 2", "d 1 0 "]
    );
}

#[test]
fn a_cell_that_looks_like_a_formula_stays_text() {
    let desk =
        Desk::new().with("t.csv", "name,submitted,duration,gpus,queue\n=1+1,0,1,1,@x\n\"a,\"\"b\n\u{1b}[2J\",0,1,9,\n");
    assert_eq!(desk.jobs("t.csv --nodes 1x8", "name queue"), ["'=1+1 '@x", "a,\"b\n\u{1b}[2J default"]);
    assert_says(&desk.output("t.csv --nodes 1x8"), r#"a,"b \u{1b}[2J"#);
}

#[test]
fn nodes_share_a_rack_only_if_their_list_says_so() {
    let desk = Desk::new().with("t.csv", "submitted,duration,gpus,topology\n0,1,16,rack");
    for (rows, nodes) in [("a,8,r1,b1\nb,8,r1,b1", "a b"), ("a,8,r1,b1\nb,8,r1,b2", ""), ("a,8,,\nb,8,,\nc,8,r1,", "")]
    {
        std::fs::write(desk.path("nodes.csv"), format!("node,gpus,rack,block\n{rows}")).unwrap();
        assert_eq!(desk.jobs("t.csv nodes.csv", "nodes"), [nodes], "{rows}");
    }
}
