//! HyperNodes, their discovery, and groups that keep to them.

use muster_api::config::volcano::File;
use muster_reconcile::Event;

use crate::site::*;

pub fn hyper_node(site: &mut Site, name: &str, tier: i32, members: &[(&str, Value)]) {
    let members: Value = members.iter().map(|(kind, selector)| json!({"type": kind, "selector": selector})).collect();
    site.put(
        Kind::HyperNode,
        name,
        json!({"spec": {"tier": tier, "tierName": format!("level{tier}"), "members": members}}),
    );
}

fn exact(name: &str) -> Value {
    json!({"exactMatch": {"name": name}})
}

pub fn pattern(pattern: &str) -> Value {
    json!({"regexMatch": {"pattern": pattern}})
}

/// `spine` holds the leaves `a` and `b` of two nodes each, and the node `s0` directly. The leaf `c` of three stands
/// alone, and `x0` is in nothing.
fn uneven() -> Site {
    let mut site = Site::new("a0 a1 b0 b1 s0 x0");
    ["c0", "c1", "c2"].into_iter().for_each(|name| site.node(name, json!({"rack": "c"}), json!({})));
    hyper_node(&mut site, "a", 1, &[("Node", exact("a0")), ("Node", exact("a1"))]);
    hyper_node(&mut site, "b", 1, &[("Node", pattern(r"^b\d$"))]);
    hyper_node(&mut site, "c", 1, &[("Node", json!({"labelMatch": {"matchLabels": {"rack": "c"}}}))]);
    hyper_node(&mut site, "spine", 2, &[("HyperNode", pattern("^[ab]$")), ("Node", exact("s0"))]);
    site
}

fn within(min: u32, bound: Value) -> Value {
    json!({"minMember": min, "networkTopology": bound})
}

fn tier(highest: i32) -> Value {
    json!({"mode": "hard", "highestTierAllowed": highest})
}

#[test]
fn a_gang_gets_the_lowest_hyper_node_that_holds_it() {
    let cases = [
        (2, tier(2), "a0 a1"),
        (3, tier(2), "c0 c1 c2"),
        (5, json!({"highestTierName": "level2"}), "a0 a1 b0 b1 s0"),
        (4, tier(1), ""),
        (6, tier(2), ""),
        (3, json!({"mode": "soft"}), "c0 c1 c2"),
        (9, json!({"mode": "soft", "highestTierAllowed": 1}), "a0 a1 b0 b1 c0 c1 c2 s0 x0"),
        (1, json!({"highestTierName": "nowhere"}), ""),
        (1, tier(0), ""),
    ];
    for (count, bound, expected) in cases {
        let mut site = uneven();
        site.gang("job", within(count, bound.clone()), count, gpus(8));
        assert_eq!(site.hosts("job"), expected, "{count} {bound}");
    }
}

#[test]
fn a_gang_that_no_hyper_node_holds_is_told_of_the_best() {
    let mut site = uneven();
    site.gang("job", within(4, tier(1)), 4, gpus(8));
    site.says(
        Kind::PodGroup,
        "job",
        "NotEnoughResources",
        "in one HyperNode of tier 1, and the best, c, has room for 3",
    );
    assert_eq!(
        ["a", "c", "spine"].map(|name| site.get(Kind::HyperNode, name)["status"]["nodeCount"].take()),
        [2, 3, 5]
    );
    site.edit(Kind::Node, "x0", json!({"metadata": {"labels": {"rack": "c"}}}));
    assert_eq!(site.hosts("job"), "c0 c1 c2 x0");
    site.is_at_rest();
}

#[test]
fn later_pods_stay_in_the_same_hyper_node() {
    let mut site = uneven();
    site.gang("job", within(1, tier(1)), 3, gpus(8));
    assert_eq!(site.hosts("job"), "c0 c1 c2");
    site.restart();
    site.put(Kind::Pod, "job-3", pod("job", gpus(8)));
    site.says(Kind::Pod, "job-3", "Unschedulable", "outside the HyperNodes that it may use");
    site.delete(Kind::Pod, "job-0");
    assert_eq!(site.hosts("job"), "c0 c1 c2");
}

#[test]
fn each_sub_group_starts_whole_in_its_own_hyper_node_inside_the_groups() {
    let mut site = uneven();
    let policy = json!({"name": "shard", "matchLabelKeys": ["shard"], "subGroupSize": 2, "minSubGroups": 2, "networkTopology": tier(1)});
    site.group("job", with(within(2, tier(2)), json!({"subGroupPolicy": [policy]})));
    let add = |site: &mut Site, name: &str| {
        site.put(Kind::Pod, name, with(pod("job", gpus(8)), json!({"metadata": {"labels": {"shard": name[..1]}}})))
    };
    ["p0", "q0", "p1"].into_iter().for_each(|name| add(&mut site, name));
    site.says(Kind::PodGroup, "job", "NotEnoughTasks", "1 of the 2 whole sub-groups of shard");
    ["q1", "r0", "r1"].into_iter().for_each(|name| add(&mut site, name));
    let mut hosts = ["p", "q", "r"].map(|shard| site.hosts(shard));
    hosts.sort();
    assert_eq!(hosts, ["", "a0 a1", "b0 b1"]);
    site.edit(
        Kind::HyperNode,
        "spine",
        json!({"spec": {"members": [{"type": "HyperNode", "selector": pattern("^.$")}]}}),
    );
    assert_eq!(site.hosts("r"), "c0 c1");
    site.is_at_rest();
}

#[test]
fn a_bad_member_is_reported_and_the_rest_go_on() {
    let mut site = uneven();
    hyper_node(&mut site, "broken", 1, &[("Node", pattern("(")), ("Node", exact("x0")), ("Node", exact("a0"))]);
    hyper_node(&mut site, "left", 3, &[("HyperNode", exact("right"))]);
    hyper_node(&mut site, "right", 3, &[("HyperNode", exact("left"))]);
    site.says(
        Kind::HyperNode,
        "broken",
        "InvalidMembers",
        "spec.members[0].selector: regexMatch.pattern is not valid: unclosed group",
    );
    site.says(Kind::HyperNode, "broken", "InvalidMembers", "a0 is left out, as it is in a");
    site.says(Kind::HyperNode, "left", "InvalidMembers", "cycle");
    site.gang("job", within(1, tier(1)), 1, gpus(8));
    assert_eq!(site.hosts("job"), "x0");
}

fn discover(site: &mut Site, source: &str) {
    let text = format!("networkTopologyDiscovery: [{{enabled: true, {source}}}]");
    site.put(
        Kind::VolcanoFile(File::Controller),
        "volcano-controller-configmap",
        json!({"data": {"volcano-controller.conf": text}}),
    );
}

/// Each HyperNode as the start of its name, and the end of those of its members or their number.
fn found(site: &mut Site) -> Vec<String> {
    site.settle();
    let line = |(name, each): (&str, &Value)| {
        let members = each["spec"]["members"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["selector"]["exactMatch"]["name"].as_str().unwrap());
        let members: Vec<&str> = members.collect();
        let name = name.strip_prefix("hypernode-").map_or(name, |rest| &rest[..rest.len() - 6]);
        format!("{name}: {}", if each["spec"]["tier"] == 1 { members.join(" ") } else { members.len().to_string() })
    };
    let mut lines: Vec<String> = site.all(Kind::HyperNode).map(line).collect();
    lines.sort();
    lines
}

#[test]
fn discovery_follows_the_labels_of_several_types() {
    let mut site = Site::new("bare");
    let levels = "{Type_A: [{nodeLabel: block}, {nodeLabel: rack}, {nodeLabel: host}], b: [{nodeLabel: pod}, {nodeLabel: host}]}";
    discover(&mut site, &format!("source: label, interval: 10m, config: {{networkTopologyTypes: {levels}}}"));
    for (name, block, rack) in
        [("n1", Some("x"), "1"), ("n2", None, "1"), ("n3", Some("x"), "2"), ("n4", Some("y"), "2")]
    {
        site.node(name, json!({"block": block, "rack": rack}), json!({}));
    }
    site.node("n5", json!({"pod": "p"}), json!({}));
    let tier1 = ["b-tier1: n5", "type-a-tier1: n1 n2", "type-a-tier1: n3", "type-a-tier1: n4"];
    assert_eq!(found(&mut site), [&tier1[..], &["type-a-tier2: 1", "type-a-tier2: 2"]].concat());
    site.is_at_rest();

    // One that Volcano made keeps its random name.
    let (name, made) = site.all(Kind::HyperNode).next().map(|(name, each)| (name.to_owned(), each.clone())).unwrap();
    assert_eq!(
        (&made["spec"]["tierName"], &made["metadata"]["labels"]),
        (&json!("pod"), &json!({"pod": "p", "volcano.sh/network-topology-source": "label"}))
    );
    site.delete(Kind::HyperNode, &name);
    site.put(Kind::HyperNode, "hypernode-b-tier1-zzzzz", made);
    site.restart();
    site.edit(Kind::Node, "bare", json!({"metadata": {"labels": {"pod": "p"}}}));
    site.delete(Kind::Node, "n4");
    assert_eq!(found(&mut site), ["b-tier1: bare n5", "type-a-tier1: n1 n2", "type-a-tier1: n3", "type-a-tier2: 2"]);
    assert_eq!(site.get(Kind::HyperNode, "hypernode-b-tier1-zzzzz")["status"]["nodeCount"], 2);
}

#[test]
fn switches_that_share_a_node_are_one_leaf_and_a_bad_reply_deletes_nothing() {
    let mut site = Site::new("n1 n2 n3");
    discover(&mut site, "source: ufm, config: {endpoint: ufm.example}, credentials: {secretRef: {name: ufm}}");
    let reply = |site: &mut Site, links: &[(&str, &str, &str)]| {
        let port = |(kind, node, switch): &(&str, &str, &str)| json!({"description": kind, "system_name": node, "peer_node_name": switch});
        site.tell(Event::Ports(Ok(serde_json::from_value(links.iter().map(port).collect()).unwrap())));
    };
    let links = [
        ("Computer IB Port", "n3", "s2"),
        ("Computer", "n1", "s1"),
        ("Computer", "n1", "s3"),
        ("Computer", "n2", "s3"),
        ("Switch", "s1", "s2"),
    ];
    reply(&mut site, &links);
    assert_eq!(found(&mut site), ["leaf-hn-0: n1 n2", "leaf-hn-1: n3", "spine-hn: 2"]);
    site.restart();
    reply(&mut site, &links[4..]);
    site.tell(Event::Ports(Err("HTTP status 500".to_owned())));
    site.warns("DiscoveryFailed", "HTTP status 500");
    assert_eq!(found(&mut site).len(), 3);
    reply(&mut site, &links[..1]);
    assert_eq!(found(&mut site), ["leaf-hn-0: n3", "spine-hn: 1"]);
}

#[test]
fn a_leader_goes_where_its_workers_will_fit() {
    let mut site = uneven();
    site.gang("job", with(within(1, tier(1)), json!({"minResources": gpus(24)})), 1, gpus(8));
    site.settle();
    ["job-1", "job-2"].into_iter().for_each(|name| site.put(Kind::Pod, name, pod("job", gpus(8))));
    assert_eq!(site.hosts("job"), "c0 c1 c2");
}
