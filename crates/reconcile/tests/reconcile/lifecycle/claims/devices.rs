//! Claims that each pod has for itself.

use muster_reconcile::{Event, Outcome};

use super::*;

fn mapped(mapping: Value) -> impl FnOnce(&mut Config) {
    move |config| config.device_class_mappings = serde_json::from_value(json!([mapping])).unwrap()
}

#[test]
fn a_job_is_admitted_only_if_every_pod_can_have_its_devices() {
    let mut w = World::with_devices("a0 a1", |_| {});
    w.put(Kind::Job, "wide", claiming(job(3, 0), "3"));
    w.waits_saying("wide", "there is room for 2");
    assert_eq!(w.all(Kind::ResourceClaim).count(), 0);

    w.put(Kind::Job, "fits", claiming(job(4, 0), "2"));
    assert_eq!(w.holdings("fits"), "a0:g0,g1 a0:g2,g3 a1:g0,g1 a1:g2,g3");
    assert_eq!(assignment(w.workload("fits"))["resourceUsage"][COUNTED], "8");
    w.delete(Kind::Job, "wide");
    w.is_at_rest();
}

#[test]
fn selectors_constraints_and_alternatives_choose_the_devices() {
    let mut w = World::with_devices("a0", |_| {});
    w.seize("other", "a0", "g0");
    let same_numa = json!({"constraints": [{"matchAttribute": "gpu.example.com/numa"}]});
    w.ask("pair", with(asking(exactly(2)), same_numa));
    assert_eq!(w.holdings("pair"), "a0:g2,g3");

    let alternatives = [("two", 2), ("one", 1)].map(|(name, count)| with(exactly(count), json!({"name": name})));
    w.ask("modest", json!({"requests": [{"name": "r", "firstAvailable": alternatives}]}));
    assert_eq!(w.holdings("modest"), "a0:g1");
    assert_eq!(results(&w.claim_of("modest").1)[0]["request"], "r/one");

    w.ask("monitor", asking(json!({"deviceClassName": CLASS, "allocationMode": "All", "adminAccess": true, "selectors": cel("A.index > 0")})));
    assert_eq!(w.holdings("monitor"), "a0:g1,g2,g3");
}

#[test]
fn the_first_alternative_on_any_node_beats_the_second() {
    let mut w = World::with_devices("a0 a1", |_| {});
    w.ask("first", asking(exactly(1)));
    assert_eq!(w.holdings("first"), "a0:g0");
    let alternatives = [("all", 4), ("one", 1)].map(|(name, count)| with(exactly(count), json!({"name": name})));
    w.ask("greedy", json!({"requests": [{"name": "r", "firstAvailable": alternatives}]}));
    assert_eq!(w.holdings("greedy"), "a1:g0,g1,g2,g3");
}

#[test]
fn only_the_newest_generation_of_a_pool_counts_and_only_when_it_is_whole() {
    let mut w = World::with_devices("a0", |_| {});
    let part = |index| json!({"spec": {"driver": CLASS, "nodeName": "a0", "pool": {"name": "a0", "generation": 2, "resourceSliceCount": 2}, "devices": [gpu(index)]}});
    w.put(Kind::ResourceSlice, "new-0", part(8));
    w.ask("p", asking(exactly(1)));
    w.waits_saying("p", "too few free devices");
    w.put(Kind::ResourceSlice, "new-1", part(9));
    assert_eq!(w.holdings("p"), "a0:g8");
}

#[test]
fn partitions_draw_on_their_counters_and_shares_on_their_capacity() {
    let mut w = World::with_devices("a0", |_| {});
    let counters = |amount| json!({"memory": {"value": amount}});
    let part = |(index, amount)| {
        with(gpu(index), json!({"consumesCounters": [{"counterSet": "card", "counters": counters(amount)}]}))
    };
    let policy = json!({"default": "10Gi", "validRange": {"min": "10Gi", "step": "10Gi"}});
    let shared =
        with(gpu(3), json!({"allowMultipleAllocations": true, "capacity": {"memory": {"requestPolicy": policy}}}));
    let devices = Vec::from_iter([(0, "40Gi"), (1, "80Gi"), (2, "40Gi")].map(part).into_iter().chain([shared]));
    w.publish("a0", json!({"nodeName": "a0", "sharedCounters": [{"name": "card", "counters": counters("80Gi")}], "devices": devices}));
    let partition = asking(with(exactly(1), json!({"selectors": cel("A.index < 3")})));
    ["p0", "p1", "p2"].iter().for_each(|name| w.ask(name, partition.clone()));
    assert_eq!(["p0", "p1", "p2"].map(|name| w.holdings(name)), ["a0:g0", "a0:g2", "-"]);

    let share = asking(with(exactly(1), json!({"capacity": {"requests": {"memory": "25Gi"}}})));
    w.delete(Kind::Pod, "p2");
    ["s0", "s1", "s2"].iter().for_each(|name| w.ask(name, share.clone()));
    assert_eq!(["s0", "s1", "s2"].map(|name| w.holdings(name)), ["a0:g3", "a0:g3", "-"]);
    assert_eq!(results(&w.claim_of("s0").1)[0]["consumedCapacity"], json!({"memory": "30Gi"}));
    w.restart();
    assert_eq!(w.holdings("s2"), "-");
}

#[test]
fn devices_that_a_zone_can_reach_are_not_promised_to_two_of_its_nodes() {
    let mut w = World::with_devices("", |_| {});
    ["a0", "a1", "b0"].iter().for_each(|name| w.node(name, json!({"zone": name[..1]}), json!({})));
    let zone =
        json!({"nodeSelectorTerms": [{"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a"]}]}]});
    w.publish("a", json!({"nodeSelector": zone, "devices": [gpu(0), gpu(1), gpu(2)]}));
    w.put(Kind::Job, "large", claiming(job(2, 8), "2"));
    w.waits_saying("large", "room");
    w.put(Kind::Job, "small", claiming(job(2, 8), "1"));
    assert_eq!(w.holdings("small"), "a0:g0 a1:g1");
    assert!(w.all(Kind::ResourceClaim).all(|(_, claim)| claim["status"]["allocation"]["nodeSelector"] == zone));
}

#[test]
fn a_tainted_device_needs_a_toleration_and_a_gang_that_loses_one_is_repaired() {
    let mut w = World::with_devices("a0 a1 a2", |_| {});
    w.put(Kind::Job, "train", claiming(job(2, 0), "4"));
    assert_eq!(w.holdings("train"), "a0:g0,g1,g2,g3 a1:g0,g1,g2,g3");

    let rule =
        json!({"deviceSelector": {"pool": "a0", "device": "g0"}, "taint": {"key": "broken", "effect": "NoExecute"}});
    w.put(RULE, "broken", json!({"spec": rule}));
    w.delete_pods(|pod| host(pod) == Some("a0"));
    assert_eq!(w.holdings("train"), "a1:g0,g1,g2,g3 a2:g0,g1,g2,g3");
    assert!(!holds(w.workload("train"), "Evicted"));

    w.ask("wary", asking(exactly(4)));
    w.waits_saying("wary", "too few free devices");
    w.ask("bold", asking(with(exactly(4), json!({"tolerations": [{"key": "broken", "operator": "Exists"}]}))));
    assert_eq!(w.holdings("bold"), "a0:g0,g1,g2,g3");
}

#[test]
fn a_member_that_is_replaced_keeps_its_room_while_its_devices_are_given_back() {
    let mut w = World::with_devices("a0", |_| {});
    w.put(Kind::Job, "train", claiming(job(2, 0), "2"));
    w.run_for(5);
    w.ask("rival", asking(exactly(2)));
    w.run_for(5);
    w.delete(Kind::Pod, "train-001");
    w.drain();
    assert_eq!((w.holdings("train"), w.holdings("rival")), ("a0:g0,g1 a0:g2,g3".into(), "-".into()));
}

#[test]
fn preemption_frees_the_very_devices_that_are_needed_and_no_more() {
    let mut w = World::with_devices("a0", |_| {});
    for name in ["j0", "j1", "j2", "j3"] {
        w.put(Kind::Job, name, claiming(job(1, 0), "1"));
        w.run_for(5);
    }
    w.template("picky", asking(with(exactly(1), json!({"selectors": cel("A.index == 1")}))));
    w.put(Kind::Job, "urgent", urgent(claiming(job(1, 0), "picky")));
    // The victim's claim outlasts its pod, which must cost no second victim.
    w.wait(20);
    assert_eq!(
        ["j0", "j1", "j2", "j3", "urgent"].map(|name| w.holdings(name)),
        ["a0:g0", "", "a0:g2", "a0:g3", "a0:g1"]
    );
    let evictions =
        ["j0", "j1", "j2", "j3"].map(|job| items(&w.workload(job)["status"]["schedulingStats"]["evictions"]).len());
    assert_eq!(evictions, [0, 1, 0, 0]);
}

#[test]
fn devices_are_charged_under_the_name_that_their_class_is_mapped_to() {
    let mut w = World::with_devices("a0 a1", mapped(json!({"name": "example.com/gpu", "deviceClassNames": [CLASS]})));
    w.limit(&[("example.com/gpu", json!(5))]);
    w.put(Kind::Job, "first", claiming(job(2, 0), "2"));
    w.run_for(5);
    w.put(Kind::Job, "second", claiming(job(1, 0), "2"));
    w.waits_saying("second", "it needs 2 example.com/gpu of quota, and 1 is free");

    let mut unmapped = World::with_devices("a0", |_| {});
    unmapped.limit(&[]);
    unmapped.put(Kind::Job, "job", claiming(job(1, 0), "1"));
    unmapped.waits_saying("job", "map it in resources.deviceClassMappings");
}

#[test]
fn a_mapping_may_price_a_device_by_a_counter_or_a_capacity() {
    for (source, price) in [("counter", "60Gi"), ("capacity", "160Gi")] {
        let sources = json!([{source: {"name": "memory", "driver": CLASS}}]);
        let mut w = World::with_devices(
            "a0",
            mapped(json!({"name": "gpu.memory", "deviceClassNames": [CLASS], "sources": sources})),
        );
        let counters = |amount| json!({"memory": {"value": amount}});
        let part = |(index, amount)| {
            with(gpu(index), json!({"consumesCounters": [{"counterSet": "card", "counters": counters(amount)}]}))
        };
        let card = json!([{"name": "card", "counters": counters("80Gi")}]);
        w.publish(
            "a0",
            json!({"nodeName": "a0", "sharedCounters": card, "devices": ([(0, "10Gi"), (1, "30Gi")].map(part))}),
        );
        w.limit(&[("gpu.memory", json!("1Ti"))]);
        w.put(Kind::Job, "job", claiming(job(1, 0), "2"));
        assert_eq!(w.holdings("job"), "a0:g0,g1");
        assert_eq!(assignment(w.workload("job"))["resourceUsage"]["gpu.memory"], price);
    }
}

#[test]
fn an_extended_resource_comes_from_a_plugin_or_a_class_and_is_charged_once() {
    let mut w = World::with_devices("a0", |_| {});
    w.node("a0", json!({}), json!({GPU: null}));
    w.node("b0", json!({}), json!({GPU: "4"}));
    w.edit(Kind::DeviceClass, CLASS, json!({"spec": {"extendedResourceName": GPU}}));
    w.put(Kind::Job, "train", job(2, 3));
    assert_eq!(w.holdings("train"), "a0:g0,g1,g2 b0");
    assert_eq!(assignment(w.workload("train"))["resourceUsage"], json!({GPU: "6"}));
    let (_, pod) = w.pods("train").find(|(_, pod)| host(pod) == Some("a0")).unwrap();
    let mapping = json!({"containerName": "main", "resourceName": GPU, "requestName": "container-0-request-0"});
    assert_eq!(pod["status"]["extendedResourceClaimStatus"]["requestMappings"], json!([mapping]));

    w.ask("two", asking(exactly(2)));
    w.ask("one", asking(exactly(1)));
    assert_eq!((w.holdings("two"), w.holdings("one")), ("-".into(), "a0:g3".into()));
}

#[test]
fn the_devices_of_a_pod_that_has_ended_are_taken_back_if_no_controller_does_that() {
    let mut w = World::with_devices("a0", |_| {});
    w.node("a0", json!({}), json!({GPU: null}));
    w.edit(Kind::DeviceClass, CLASS, json!({"spec": {"extendedResourceName": GPU}}));
    w.ask("claims", asking(exactly(2)));
    w.put(
        Kind::Pod,
        "counts",
        with(lone("counts"), json!({"spec": {"containers": pod("", gpus(2))["spec"]["containers"]}})),
    );
    w.run_for(5);
    let given = |w: &World| w.all(Kind::ResourceClaim).map(|(_, claim)| results(claim).len()).sum::<usize>();
    w.delete(Kind::Pod, "claims");
    assert_eq!(given(&w), 4);
    w.wait(5);
    assert_eq!(given(&w), 2);
    w.delete(Kind::Pod, "counts");
    w.restart();
    w.wait(5);
    assert_eq!(given(&w), 0);
}

#[test]
fn a_bad_selector_holds_up_only_its_own_job() {
    let mut w = World::with_devices("a0", |_| {});
    let ten = "[0,1,2,3,4,5,6,7,8,9]";
    let costly = (0..7).fold("true".to_owned(), |inner, at| format!("{ten}.all(x{at}, {inner})"));
    let cases = [
        ("syntax", "A.index ==", "does not compile"),
        ("costly", &costly, "costs too much"),
        ("absent", "A.color == 1", "No such key: color"),
    ];
    for (name, expression, _) in cases {
        w.template(name, asking(with(exactly(1), json!({"selectors": cel(expression)}))));
        w.put(Kind::Job, name, claiming(job(1, 0), name));
    }
    w.put(Kind::Job, "sound", claiming(job(1, 0), "1"));
    assert_eq!(w.holdings("sound"), "a0:g0");
    cases.iter().for_each(|(name, _, part)| w.waits_saying(name, part));
}

#[test]
fn a_device_that_another_scheduler_took_a_moment_before_is_given_up_before_the_bind() {
    let mut w = World::with_devices("a0", |_| {});
    w.ask("p", asking(exactly(1)));
    w.tend_claims();
    let allocation = loop {
        w.site.reconciler.decide(w.site.now);
        match w.reconciler.next_write().unwrap() {
            write if write.target.kind == Kind::ResourceClaim && matches!(write.action, Action::PatchStatus(_)) => {
                break write;
            }
            other => w.perform(other),
        }
    };
    w.seize("theirs", "a0", "g0");
    w.perform(allocation);
    w.wait(5);
    assert_eq!(w.holdings("p"), "a0:g1");
}

#[test]
fn a_gang_waits_for_its_drivers_and_gives_everything_back_if_they_fail() {
    let mut w = World::with_devices("a0", |_| {});
    let slow = with(gpu(1), json!({"bindingConditions": ["Attached"], "bindingFailureConditions": ["Broken"]}));
    w.publish("a0", json!({"nodeName": "a0", "devices": [gpu(0), slow]}));
    w.put(UPSTREAM, "g", json!({"spec": {"schedulingPolicy": {"gang": {"minCount": 2}}}}));
    (0..2).for_each(|index| w.join("g", index, "1"));
    assert_eq!(w.holdings("g"), "-:g0 -:g1");
    w.waits_saying("g-1", "Node a0 is kept for it, and it waits for its resource claim gpu");

    let report = |w: &mut World, name: &str| {
        let status =
            json!({"driver": CLASS, "pool": "a0", "device": "g1", "conditions": [w.stamped(name, true, "Done")]});
        let claim = w.claim_of("g-1").0;
        w.edit(Kind::ResourceClaim, &claim, json!({"status": {"devices": [status]}}));
    };
    report(&mut w, "Broken");
    w.run_for(5);
    assert!(w.claim_of("g-1").1["status"]["devices"].is_null());
    w.restart();
    assert_eq!(w.holdings("g"), "-:g0 -:g1");

    w.delete(Kind::Pod, "g-0");
    w.run_for(200);
    assert_eq!(w.holdings("g"), "-");

    w.join("g", 0, "1");
    w.run_for(60);
    let waiting = ["g-0", "g-1"]
        .map(|pod| w.claim_of(pod))
        .into_iter()
        .find(|(_, it)| results(it)[0]["device"] == "g1")
        .unwrap()
        .0;
    let status =
        json!([{"driver": CLASS, "pool": "a0", "device": "g1", "conditions": [w.stamped("Attached", true, "Done")]}]);
    w.edit(Kind::ResourceClaim, &waiting, json!({"status": {"devices": status}}));
    assert_eq!(w.holdings("g"), "a0:g0 a0:g1");
    assert_eq!(w.get(Kind::ResourceClaim, &waiting)["status"]["devices"], status);
}

#[test]
fn a_gang_whose_allocations_are_refused_is_released() {
    let mut w = World::with_devices("a0 a1", |_| {});
    w.put(Kind::Job, "train", claiming(job(1, 0), "1"));
    w.pass_with(secs(300), |w| {
        w.site.reconciler.decide(w.site.now);
        match w.reconciler.next_write() {
            Some(write) if write.target.kind == Kind::ResourceClaim => {
                w.tell(Event::Written(write.target, Outcome::Refused("no".into())))
            }
            Some(write) => w.perform(write),
            None => return w.tend() | w.tend_claims(),
        }
        true
    });
    assert!(w.events.iter().any(|it| it.starts_with("RequestRefused A write to ResourceClaim")), "{:?}", w.events);
    assert!(w.workload("train")["status"]["schedulingStats"]["evictions"][0]["count"].as_u64() > Some(0));
}

#[test]
fn an_init_container_uses_the_devices_of_a_later_one() {
    let container =
        |name: &str, count| with(pod("", gpus(count))["spec"]["containers"][0].take(), json!({"name": name}));

    let mut w = World::with_devices("a0", |_| {});
    w.node("a0", json!({}), json!({GPU: null}));
    w.edit(Kind::DeviceClass, CLASS, json!({"spec": {"extendedResourceName": GPU}}));
    let inits = json!([container("fetch", 2), container("check", 1)]);
    w.put(Kind::Job, "train", with_pod_spec(job(1, 4), json!({"initContainers": inits})));
    assert_eq!(w.holdings("train"), "a0:g0,g1,g2,g3");
    assert_eq!(assignment(w.workload("train"))["resourceUsage"], json!({GPU: "4"}));
    let mappings = &w.pods("train").next().unwrap().1["status"]["extendedResourceClaimStatus"]["requestMappings"];
    let named = Vec::from_iter(items(mappings).iter().map(|it| text(&it["requestName"])));
    assert_eq!(named, ["container-2-request-0"; 3]);
}

#[test]
fn a_class_that_does_not_compile_says_so_and_leaves_device_plugins_usable() {
    let mut w = World::with_devices("a0", |_| {});
    w.node("a0", json!({}), json!({GPU: null}));
    w.node("b0", json!({}), json!({GPU: "1"}));
    w.edit(Kind::DeviceClass, CLASS, json!({"spec": {"extendedResourceName": GPU, "selectors": cel("nothing")}}));
    w.put(Kind::Job, "small", job(1, 1));
    assert_eq!(w.holdings("small"), "b0");
    w.put(Kind::Job, "large", job(1, 2));
    w.waits_saying("large", "nothing is not declared");
}

#[test]
fn all_is_charged_for_every_pool_of_a_node_whatever_is_excluded() {
    let mut w = World::with_devices("a0", |config| {
        mapped(json!({"name": "example.com/gpu", "deviceClassNames": [CLASS]}))(config);
        config.exclude_resource_prefixes = vec!["example.com".to_owned()];
    });
    w.limit(&[("example.com/gpu", json!(100))]);
    w.publish("a", json!({"nodeName": "a0", "devices": [gpu(4), gpu(5)]}));
    w.template("all", asking(json!({"deviceClassName": CLASS, "allocationMode": "All"})));
    w.put(Kind::Job, "train", claiming(job(1, 0), "all"));
    assert_eq!(w.holdings("train"), "a0:g4,g5,g0,g1,g2,g3");
    assert_eq!(assignment(w.workload("train"))["resourceUsage"]["example.com/gpu"], "6");
}

#[test]
fn an_allocation_that_nobody_uses_is_taken_back_if_it_keeps_its_pod_waiting() {
    let mut w = World::with_devices("a0 b0", |_| {});
    w.delete(Kind::Node, "a0");
    let result = json!({"request": "r", "driver": CLASS, "pool": "a0", "device": "g0"});
    let near =
        json!({"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a0"]}]}]});
    let claim = json!({
        "metadata": {"finalizers": ["resource.kubernetes.io/delete-protection"]},
        "spec": {"devices": asking(exactly(1))},
        "status": {"allocation": {"devices": {"results": [result]}, "nodeSelector": near}},
    });
    w.put(Kind::ResourceClaim, "stale", claim);
    w.put(Kind::Pod, "p", naming(lone("p"), "stale"));
    w.run_for(10);
    assert_eq!(w.holdings("p"), "b0:g0");
}
