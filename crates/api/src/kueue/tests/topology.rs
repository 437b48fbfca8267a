//! Topology requests and assignments.

use serde_json::json;

use crate::kueue::*;
use crate::testing::{assert_faults, yaml};
use crate::validation::FieldError;

/// Reads annotations whose keys are given without `kueue.x-k8s.io/podset-`.
fn request(annotations: &[(&str, &str)]) -> Result<Option<PodSetTopologyRequest>, Vec<FieldError>> {
    let expand = |(key, value): &(&str, &str)| (format!("kueue.x-k8s.io/podset-{key}"), (*value).to_owned());
    PodSetTopologyRequest::from_annotations(&annotations.iter().map(expand).collect())
}

#[test]
fn annotations_become_a_request() {
    assert_eq!(request(&[("other", "x")]), Ok(None));
    assert_eq!(request(&[("unconstrained-topology", "True")]), Ok(Some(yaml("unconstrained: true"))));
    let grouped = request(&[("required-topology", "rack"), ("group-name", "g")]);
    assert_eq!(grouped, Ok(Some(yaml("{required: rack, podSetGroupName: g}"))));

    let single = request(&[("slice-required-topology", "rack"), ("slice-size", "4")]).unwrap().unwrap();
    assert_eq!(Vec::from_iter(single.slice_layers()), [("rack", 4)]);
    let layers = r#"[{"topology": "block", "size": 8}, {"topology": "rack", "size": 2}]"#;
    let nested = request(&[("slice-required-topology-constraints", layers)]).unwrap().unwrap();
    assert_eq!(Vec::from_iter(nested.slice_layers()), [("block", 8), ("rack", 2)]);
}

#[test]
fn bad_annotations_are_named() {
    let layers = "slice-required-topology-constraints";
    let long_level = format!("{}.com/rack", "x".repeat(60));
    let cases: [(&[_], _); 11] = [
        (&[("required-topology", "a b")], "required-topology]: must be an optional domain"),
        (&[("required-topology", long_level.as_str())], "required-topology]: must not be longer than 63"),
        (&[("required-topology", "a"), ("preferred-topology", "b")], "preferred-topology]: must not be set together"),
        (&[("unconstrained-topology", "yes")], "unconstrained-topology]: must be true or false"),
        (&[("slice-required-topology", "a")], "slice-size]: must be set together with"),
        (&[("slice-required-topology", "a"), ("slice-size", "0")], "slice-size]: must be a whole number from 1"),
        (&[("group-name", "g")], "group-name]: needs kueue.x-k8s.io/podset-required-topology or"),
        (&[("group-name", "7"), ("required-topology", "a")], "group-name]: must be a name"),
        (&[(layers, "{")], "slice-required-topology-constraints]: must be a JSON list"),
        (&[(layers, "[]")], "slice-required-topology-constraints]: must list 1 to 3 layers, not 0"),
        (
            &[(layers, r#"[{"topology": "a", "size": 8}, {"topology": "b", "size": 3}]"#)],
            "slice-required-topology-constraints][1].size: 3 must divide 8",
        ),
    ];
    for (annotations, fault) in cases {
        assert_faults(request(annotations).unwrap_err(), &[&format!("[kueue.x-k8s.io/podset-{fault}")]);
    }
}

/// Domains whose values are separated by slashes.
fn domains(domains: &[(&str, u32)]) -> Vec<DomainPods> {
    domains.iter().map(|(values, pods)| (values.split('/').map(str::to_owned).collect(), *pods)).collect()
}

fn hosts(domains: &[DomainPods]) -> TopologyAssignment {
    TopologyAssignment::from_domains(vec![HOSTNAME_LABEL.to_owned()], domains)
}

#[test]
fn an_assignment_factors_out_what_domains_share() {
    let expected = json!([{
        "domainCount": 2,
        "valuesPerLevel": [{"individual": {"prefix": "gpu-", "roots": ["1", "2"]}}],
        "podCounts": {"universal": 4},
    }]);
    assert_eq!(json!(hosts(&domains(&[("gpu-1", 4), ("gpu-2", 4)])).slices), expected);

    let racks = domains(&[("b/r2.east", 3), ("b/r1.east", 1)]);
    let assignment = TopologyAssignment::from_domains(vec!["block".to_owned(), "rack".to_owned()], &racks);
    let expected = json!([{
        "domainCount": 2,
        "valuesPerLevel": [{"universal": "b"}, {"individual": {"prefix": "r", "suffix": ".east", "roots": ["2", "1"]}}],
        "podCounts": {"individual": [3, 1]},
    }]);
    assert_eq!(json!(assignment.slices), expected);
    assert_eq!(assignment.domains(), Ok(racks));
}

#[test]
fn an_assignment_reads_back_in_order() {
    let cases: [&[_]; 5] = [
        &[],
        &[("a", 1)],
        &[("aa", 1), ("a", 2), ("aaa", 1)],
        &[("a", 1), ("b", 1), ("a", 1)],
        &[("éa", 1), ("èa", 1)],
    ];
    for case in cases.map(domains) {
        assert_eq!(hosts(&case).domains(), Ok(case));
    }
    assert_eq!(hosts(&domains(&[("a", 1), ("b", 0), ("a", 2)])).domains(), Ok(domains(&[("a", 3)])));

    let many: Vec<_> = (0..100_001).map(|i| (vec![format!("node-{i}")], 1)).collect();
    let assignment = hosts(&many);
    assert_eq!(Vec::from_iter(assignment.slices.iter().map(|slice| slice.domain_count)), [100_000, 1]);
    assert_eq!(assignment.domains(), Ok(many));
}

#[test]
fn a_malformed_assignment_is_refused() {
    use MalformedAssignment::*;
    let long = format!("{{universal: {}}}", "x".repeat(64));
    let cases = [
        (1, "", "{universal: 1}", Levels),
        (i32::MAX, "{universal: a}", "{universal: 1}", DomainCount),
        (-1, "{universal: a}", "{universal: 1}", DomainCount),
        (2, "{individual: {roots: [a, b]}}", "{individual: [1]}", DomainCount),
        (1, "{}", "{universal: 1}", Alternatives),
        (1, "{universal: a}", "{universal: 1, individual: [1]}", Alternatives),
        (1, "{universal: a}", "{universal: -1}", PodCount),
        (1, &long, "{universal: 1}", TooLong),
    ];
    for (count, values, pods, fault) in cases {
        let text = format!(
            "{{levels: [a], slices: [{{domainCount: {count}, valuesPerLevel: [{values}], podCounts: {pods}}}]}}"
        );
        assert_eq!(yaml::<TopologyAssignment>(&text).domains(), Err(fault), "{text}");
    }
}
