//! `--check`.

use crate::*;

const CONTROLLER: &str = r#"import scheduling "k8s.io/api/scheduling/v1alpha2"
client.SchedulingV1alpha2().PodGroups(ns)
group.Spec.PodGroupTemplateRef = nil
meta.IsStatusConditionTrue(conditions, "PodGroupScheduled")
mode := scheduling.DisruptionModePodGroup
flags := "--feature-gates=GangScheduling=true"
pod.Spec.WorkloadRef.PodGroup
range workload.Spec.PodGroups
link := &corev1.WorkloadReference{
"#;

fn places(run: &Run) -> Vec<&str> {
    run.output.lines().map(|line| line.split_once(": ").unwrap().0).collect()
}

#[test]
fn a_manifest_is_reported_line_by_line_and_not_changed() {
    let folder = Folder::with(&[("a.yaml", OLD_GROUP), ("b.yaml", NEW_GROUP)]);
    let run = folder.check(Target::default());
    let expected = "a.yaml:1: scheduling.k8s.io/v1alpha2: use scheduling.k8s.io/v1beta1
a.yaml:4: disruptionMode: PodGroup: use the disruptionMode {all: {}}
";
    assert_eq!((run.outcome, run.output.as_str()), (Outcome::Failure, expected));
    assert_eq!(folder.read("a.yaml"), OLD_GROUP);
    assert_eq!(places(&folder.check(to("v1alpha2"))), ["b.yaml:1", "b.yaml:4"]);
}

#[test]
fn old_names_are_found_in_source_code() {
    let folder = Folder::with(&[("main.go", CONTROLLER)]);
    let all: Vec<_> = (1..=CONTROLLER.lines().count()).map(|line| format!("main.go:{line}")).collect();
    assert_eq!(places(&folder.check(Target::default())), all);
    assert_eq!(places(&folder.check(to("v1alpha2"))), all[6..]);
}

#[test]
fn they_are_found_in_the_idioms_of_other_languages() {
    let lines = [
        "if p.Spec.WorkloadRef == nil {",
        "podSpec.WorkloadRef = ref",
        r#"Groups []Group `json:"podGroups,omitempty"`"#,
        r#"pod["spec"]["workloadRef"] = ref"#,
        "link = client.V1WorkloadReference()",
        r#"pg["spec"]["disruptionMode"] = "PodGroup""#,
        r#"disruption_mode = "Pod""#,
        "api = client.SchedulingV1alpha2Api()",
        "kubectl get pod -o jsonpath='{.spec.workloadRef}'",
        r#"patch="{\"disruptionMode\":\"PodGroup\"}""#,
        "path: /spec/podGroups/0/policy",
        r#"{kind: ConfigMap, data: {a: "echo #1; wait --for=condition=PodGroupScheduled"}}"#,
    ];
    for line in lines {
        assert_eq!(places(&Folder::with(&[("source", line)]).check(Target::default())), ["source:1"], "{line}");
    }
    for line in ["pg.Spec.WorkloadRef == nil", r#"group["spec"]["workloadRef"]"#, "it.Spec.WorkloadRef.TemplateName"] {
        assert_eq!(Folder::with(&[("source", line)]).check(Target::default()).output, "", "{line}");
    }
}

#[test]
fn every_text_is_searched_but_no_binary_and_no_history() {
    let template = "{{- if .Values.gang }}\nworkloadRef:\n  name: {{ .Release.Name }}\n  podGroup: a\n{{- end }}\n";
    let folder = Folder::with(&[
        (".git/config", "GangScheduling"),
        (".github/kind.txt", "GangScheduling"),
        ("README", "# GangScheduling\nkind words\n"),
        ("chart/pod.yaml", template),
        ("program", "\x7fELF\0GangScheduling"),
    ]);
    folder.write("latin.txt", b"caf\xe9\nPodGroupScheduled");
    assert_eq!(
        places(&folder.check(Target::default())),
        [".github/kind.txt:1", "README:1", "chart/pod.yaml:2", "latin.txt:2"]
    );
}

#[test]
fn current_names_and_those_of_others_raise_no_alarm() {
    let current = r#"import "k8s.io/api/scheduling/v1beta1"
PodGroupInitiallyScheduled podGroupTemplates EnableGangScheduling jobset.x-k8s.io/v1alpha2 scheduling.x-k8s.io/v1alpha1
group.Spec.WorkloadRef.TemplateName; client.SchedulingV1beta1().PodGroups(ns); podGroups := 1
{APIVersion: "scheduling.k8s.io/v1alpha3", Kind: "CompositePodGroup"}
"#;
    let volcano = "import \"volcano.sh/apis/pkg/apis/scheduling/v1alpha2\"\nType: scheduling.PodGroupScheduled\n";
    let history = "metadata:\n  managedFields: [{apiVersion: scheduling.k8s.io/v1alpha2}]\n";
    let manifest = format!("# Was a podGroupTemplateRef.\n{NEW_GROUP}{history}");
    let template = "{{ if .x }}\napiVersion: scheduling.k8s.io/v1alpha1\nkind: PriorityClass\n{{ end }}\n";
    let folder = Folder::with(&[("a.go", current), ("b.go", volcano), ("c.yaml", &manifest), ("d.yaml", template)]);

    let run = folder.check(Target::default());
    assert_eq!((run.outcome, run.output.as_str()), (Outcome::Success, ""));
}
