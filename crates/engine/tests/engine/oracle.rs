//! Compares the engine with brute force on small random gangs.
//!
//! The harness has the judge search for a placement of every gang that waits, and refuses `SearchLimit` for twelve pods
//! or fewer. What is left to do here is to check the placements of those that are admitted.

use muster_engine::*;

use crate::harness::*;
use crate::judge::is_well_placed;
use crate::random::{Dice, Taste, for_each_seed};

fn cluster(dice: &mut Dice, nodes: u32, taste: Taste) -> World {
    let mut world = World::new("", gpus(0));
    world.at_once(|world| {
        for index in 0..nodes {
            let name = dice.node_name(index);
            world.nodes(&name, dice.node());
            if dice.chance(35) {
                world.resident(&name, dice.plain_pods(1, taste));
            }
        }
    });
    world
}

fn is_admitted(world: &mut World, gang: Gang) -> bool {
    world.submit_without_pods("gang", gang.clone());
    let admitted = !world.running().is_empty();
    assert!(!admitted || is_well_placed(&world.facts, world.id("gang")), "{gang:?}\n{:?}", world.log);
    admitted
}

/// A run in which nearly everything fits, or nearly nothing, would show little.
fn assert_mixed(outcomes: &[bool]) {
    let admitted = outcomes.iter().filter(|admitted| **admitted).count();
    let mixed = (outcomes.len() / 5..outcomes.len() * 4 / 5).contains(&admitted);
    assert!(mixed || outcomes.len() < 100, "{admitted} of {} were admitted", outcomes.len());
}

#[test]
fn a_small_gang_is_admitted_exactly_if_it_can_be_placed() {
    assert_mixed(&for_each_seed(4000, |dice| {
        let (taste, nodes) = (dice.taste(), dice.roll(2..=5));
        // Trying every order of arrival too takes brute force too long on the largest cases.
        let most = if taste.affinity + taste.spread > 0 && nodes > 3 { 7 } else { (4 * nodes).min(12) };
        let (pods, sets) = (dice.roll(1..=most), dice.roll(1..=4));
        is_admitted(&mut cluster(dice, nodes, taste), dice.gang(pods, sets, taste))
    }));
}

#[test]
fn twelve_distinct_pods_are_admitted_exactly_if_they_can_be_packed() {
    assert_mixed(&for_each_seed(60, |dice| {
        let sizes: Vec<Amount> = (0..12).map(|_| dice.amount(20..=90)).collect();
        let nodes = dice.amount(3..=4);
        let share = sizes.iter().sum::<Amount>() / nodes;
        let mut world = World::new("", gpus(0));
        (0..nodes).for_each(|index| world.nodes(&format!("a{index}"), gpus(0).with(CPU, share + dice.amount(0..=2))));
        let sets = sizes.iter().enumerate().map(|(index, cpus)| pods(1).named(&index.to_string()).with(CPU, *cpus));
        let admitted = is_admitted(&mut world, group(sets));
        assert!(world.engine.work().steps < 10_000_000, "{:?}", world.engine.work());
        admitted
    }));
}

/// Decoys cannot spoil a placement, as long as no spread counts them.
#[test]
fn a_placement_is_still_found_among_hundreds_of_decoys() {
    assert_mixed(&for_each_seed(400, |dice| {
        let taste = Taste { spread: 0, ..dice.taste() };
        let (pods, sets) = (dice.roll(4..=12), dice.roll(1..=5));
        let (mut world, gang) = (cluster(dice, 5, taste), dice.gang(pods, sets, taste));
        if !is_admitted(&mut world, gang.clone()) {
            return false;
        }
        world.finish("gang");
        world.at_once(|world| {
            for index in 5..dice.roll(200..=400) {
                let rack =
                    format!("{}{}", dice.pick(&["a", "b", "c", "d"]), char::from(b'c' + dice.roll(0..=20) as u8));
                let decoy = dice.node().with(CPU, dice.amount(1..=3)).with(GPU, dice.amount(0..=2));
                world.nodes(&format!("{rack}{index}"), decoy);
            }
        });
        assert!(is_admitted(&mut world, gang), "{:?}", world.reason("gang"));
        true
    }));
}
