//! Reading and writing.

use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use crate::*;

#[test]
fn a_file_keeps_its_mode_its_links_and_its_encoding() {
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let marked = |text| format!("\u{feff}{text}");
    let folder = Folder::with(&[(".store/real", OLD_GROUP), ("marked.yaml", &marked(OLD_GROUP))]);
    folder.write("wide.yaml", utf16(OLD_GROUP));
    fs::set_permissions(folder.path(".store/real"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink(".store/real", folder.path("link.yaml")).unwrap();

    assert_eq!(folder.rewrite().outcome, Outcome::Success);
    assert!(folder.path("link.yaml").is_symlink());
    assert_eq!(folder.read(".store/real"), NEW_GROUP);
    assert_eq!(folder.path(".store/real").metadata().unwrap().mode() & 0o777, 0o640);
    assert_eq!(folder.read("marked.yaml"), marked(NEW_GROUP));
    assert_eq!(fs::read(folder.path("wide.yaml")).unwrap(), utf16(NEW_GROUP));
}

#[test]
fn only_files_that_change_and_can_are_written() {
    let broken = format!("{OLD_GROUP}---\na: [\n");
    let folder = Folder::with(&[("a.yaml", &broken), ("b.yaml", NEW_GROUP), ("c.yaml", OLD_GROUP)]);
    let inode = || folder.path("b.yaml").metadata().unwrap().ino();
    let before = inode();

    let run = folder.rewrite();
    assert_eq!(run.outcome, Outcome::Failure);
    assert!(run.errors.starts_with("error: a.yaml:") && run.errors.ends_with("Changed 1 of 3 files.\n"), "{run:?}");
    assert_eq!((folder.read("a.yaml"), inode(), folder.read("c.yaml")), (broken, before, NEW_GROUP.to_owned()));
    assert_eq!(folder.0.path().read_dir().unwrap().count(), 3);
}

#[test]
fn several_files_make_one_stream() {
    let folder = Folder::with(&[
        ("1.json", r#"{"a": 1} {"a": 2}"#),
        ("2.yaml", "\u{feff}a: 3 # no line break"),
        ("3.yaml", ""),
        ("4.yaml", "%YAML 1.2\n---\na: 4\n...\n"),
        ("5.yaml", "---\na: 5\n"),
        ("6.yaml", "a: 6\n"),
    ]);
    let stream = folder.print(Target::default()).output;
    assert!(stream.starts_with("---\n"));
    assert_eq!(objects(&stream).iter().map(|object| &object["a"]).collect::<Vec<_>>(), [1, 2, 3, 4, 5, 6]);
}

#[test]
fn input_past_the_limits_is_refused_by_a_check_too() {
    let folder = Folder::with(&[("deep.yaml", &format!("{}{}", "[".repeat(100), "]".repeat(100)))]);
    for run in [folder.print(Target::default()), folder.check(Target::default())] {
        assert_eq!(run.outcome, Outcome::Failure);
        assert!(run.errors.starts_with("error: deep.yaml:1: nesting is deeper than the limit"), "{run:?}");
    }
}

struct Failing(ErrorKind);

impl Write for Failing {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        Err(self.0.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_reader_may_leave_but_a_full_disk_is_a_failure() {
    let folder = Folder::with(&[("a.yaml", OLD_GROUP)]);
    for (error, outcome) in [(ErrorKind::BrokenPipe, Outcome::Success), (ErrorKind::StorageFull, Outcome::Failure)] {
        let (mut output, mut errors) = (Failing(error), Failing(error));
        let mut console = Console::new(&mut output, &mut errors);
        muster_migrate::migrate(&[folder.path("a.yaml")], Target::default(), Destination::Output, &mut console);
        assert_eq!(console.outcome(), outcome);
    }
}

#[test]
fn each_overlay_gets_the_group_of_its_own_workload() {
    let overlay = |min: u32| {
        let groups = format!("[{{name: t, policy: {{gang: {{minCount: {min}}}}}}}]");
        format!(
            "{{apiVersion: scheduling.k8s.io/v1alpha1, kind: Workload, metadata: {{name: w}}, spec: {{podGroups: {groups}}}}}\n---\n\
             {{apiVersion: v1, kind: Pod, metadata: {{namespace: ml}}, spec: {{workloadRef: {{name: w, podGroup: t}}}}}}\n"
        )
    };
    let folder = Folder::with(&[("dev/a.yaml", &overlay(1)), ("prod/a.yaml", &overlay(8))]);
    assert_eq!(folder.rewrite().outcome, Outcome::Success);
    let minimum = |file| objects(&folder.read(file))[1]["spec"]["schedulingPolicy"]["gang"]["minCount"].take();
    assert_eq!(["dev/a.yaml", "prod/a.yaml"].map(minimum), [1, 8]);
}

#[test]
fn a_template_matters_only_if_it_has_an_old_name() {
    let template = |text: &str| {
        Folder::with(&[("a.yaml", &format!("{{{{- if .a }}}}\na: {text}\n{{{{- end }}}}\n"))]).rewrite().outcome
    };
    assert_eq!([template("b"), template("GangScheduling")], [Outcome::Success, Outcome::Failure]);
    assert!(print("wait for PodGroupScheduled\n", Target::default()).errors.contains("a.yaml:1: left for you to edit"));
}
