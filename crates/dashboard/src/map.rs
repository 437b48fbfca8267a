//! Lays the racks out, and gives each team its colour.

use std::collections::BTreeMap;

use muster_insight::{Map, Measure, Plot, QueueRow, Rack, Subject};

use crate::links;

/// More could not be told apart. The stylesheet has one for each, and one for the rest.
const COLOURS: usize = 20;
/// Above so many nodes, they are drawn small.
const MOST_LARGE: usize = 256;
const GAP: usize = 2;
const MOST_COLUMNS: usize = 64;

/// The size of a node.
#[derive(Clone, Copy)]
pub struct Tile {
    pub width: usize,
    pub height: usize,
}

pub struct Drawing {
    pub tile: Tile,
    pub legend: Vec<Key>,
    pub racks: Vec<Block>,
    /// By the name of a queue.
    colours: BTreeMap<String, usize>,
}

/// A line of the legend.
pub struct Key {
    pub name: String,
    pub colour: usize,
    pub link: Option<String>,
}

/// A rack.
pub struct Block {
    pub name: String,
    pub link: Option<String>,
    /// How much of it is in use.
    pub load: String,
    /// Who has how much, for those who cannot see it.
    pub description: String,
    pub width: usize,
    pub height: usize,
    pub cells: Vec<Cell>,
}

/// A node.
pub struct Cell {
    pub x: usize,
    pub y: usize,
    pub title: String,
    pub link: String,
    pub is_out_of_service: bool,
    /// The colour, left edge and width of each team's part.
    pub stripes: Vec<(usize, usize, usize)>,
}

fn is_a_queue(team: &Subject) -> bool {
    team.kind != "Namespace"
}

fn name_of(team: Option<&Subject>) -> String {
    let own = |team: &Subject| if is_a_queue(team) { team.name.clone() } else { format!("namespace {}", team.name) };
    team.map_or("others".to_owned(), own)
}

fn amount(measure: Measure, amount: i64) -> String {
    match measure {
        Measure::Accelerators => amount.to_string(),
        Measure::Millicores => (amount as f64 / 1000.0).to_string(),
    }
}

fn unit(measure: Measure) -> &'static str {
    if measure == Measure::Accelerators { "GPUs" } else { "CPUs" }
}

fn sum(amounts: impl Iterator<Item = i64>) -> i64 {
    amounts.fold(0, i64::saturating_add)
}

/// The teams that have a colour, each at its place. While all queues can have one, theirs does not change with the load.
fn coloured<'a>(map: &'a Map, queues: &'a [QueueRow]) -> Vec<&'a Subject> {
    let mut nodes = vec![0_usize; map.teams.len()];
    for (team, _) in map.racks.iter().flat_map(|rack| &rack.nodes).flat_map(|plot| &plot.shares) {
        nodes.get_mut(*team).into_iter().for_each(|count| *count += 1);
    }
    let mut all = Vec::from_iter(queues.iter().map(|row| &row.subject).filter(|_| queues.len() <= COLOURS));
    let others = map.teams.iter().zip(nodes).filter_map(|(team, nodes)| Some((nodes, team.as_ref()?)));
    let mut others = Vec::from_iter(others.filter(|(_, team)| !all.contains(team)));
    others.sort_by_key(|(nodes, _)| std::cmp::Reverse(*nodes));
    others.truncate(COLOURS - all.len());
    others.sort_by_key(|(_, team)| *team);
    all.extend(others.into_iter().map(|(_, team)| team));
    all
}

/// The name and colour of each of the map's teams.
struct Palette(Vec<(String, usize)>);

impl Palette {
    fn of(&self, team: usize) -> (&str, usize) {
        self.0.get(team).map_or(("others", COLOURS), |(name, colour)| (name, *colour))
    }

    /// As in "6 of 8 GPUs in use: vision 4, speech 2".
    fn describe<'a>(&self, measure: Measure, plots: impl Iterator<Item = &'a Plot> + Clone) -> (String, String) {
        let (plots, mut shares) = (plots.filter(|plot| plot.measure == measure), BTreeMap::<&str, i64>::new());
        for (team, share) in plots.clone().flat_map(|plot| &plot.shares) {
            shares.entry(self.of(*team).0).and_modify(|all| *all = all.saturating_add(*share)).or_insert(*share);
        }
        let [used, all] =
            [sum(shares.values().copied()), sum(plots.map(|it| it.capacity))].map(|it| amount(measure, it));
        let teams = Vec::from_iter(shares.iter().map(|(team, share)| format!("{team} {}", amount(measure, *share))));
        let colon = if teams.is_empty() { "" } else { ": " };
        (format!("{used}/{all}"), format!("{used} of {all} {} in use{colon}{}", unit(measure), teams.join(", ")))
    }

    fn cell(&self, plot: &Plot, (x, y): (usize, usize), tile: Tile) -> Cell {
        let whole = plot.capacity.max(sum(plot.shares.iter().map(|(_, share)| *share))).max(1) as f64;
        let (mut used, mut left) = (0.0, 0);
        let stripes = plot.shares.iter().map(|(team, share)| {
            used += *share as f64;
            let right = ((used / whole * tile.width as f64).round() as usize).max(left + 1).min(tile.width);
            let start = std::mem::replace(&mut left, right);
            (self.of(*team).1, x + start, right - start)
        });
        let outage = if plot.is_out_of_service { ", cordoned or not ready" } else { "" };
        Cell {
            x,
            y,
            title: format!("{}{outage}: {}", plot.name, self.describe(plot.measure, [plot].into_iter()).1),
            link: links::of_place(&plot.name),
            is_out_of_service: plot.is_out_of_service,
            stripes: stripes.collect(),
        }
    }

    fn block(&self, Rack { name, nodes }: &Rack, tile: Tile) -> Block {
        let has_gpus = nodes.iter().any(|plot| plot.measure == Measure::Accelerators);
        let (load, description) =
            self.describe(if has_gpus { Measure::Accelerators } else { Measure::Millicores }, nodes.iter());
        let columns =
            (nodes.len() * 4 * tile.height / tile.width).isqrt().max(4).min(MOST_COLUMNS.min(nodes.len()).max(1));
        let (across, down) = (tile.width + GAP, tile.height + GAP);
        let cells =
            nodes.iter().enumerate().map(|(at, it)| self.cell(it, (at % columns * across, at / columns * down), tile));
        Block {
            name: if name.is_empty() { "In no rack".to_owned() } else { name.clone() },
            link: (!name.is_empty()).then(|| links::of_place(name)),
            load,
            description,
            width: columns * across,
            height: nodes.len().div_ceil(columns) * down,
            cells: cells.collect(),
        }
    }
}

impl Drawing {
    pub fn of(map: &Map, queues: &[QueueRow]) -> Self {
        let coloured = coloured(map, queues);
        let colour = |team: Option<&Subject>| coloured.iter().position(|it| Some(*it) == team).unwrap_or(COLOURS);
        let palette = Palette(map.teams.iter().map(|team| (name_of(team.as_ref()), colour(team.as_ref()))).collect());
        let is_large = map.racks.iter().map(|rack| rack.nodes.len()).sum::<usize>() <= MOST_LARGE;
        let tile = if is_large { Tile { width: 48, height: 22 } } else { Tile { width: 16, height: 10 } };
        let present = coloured.iter().enumerate().filter(|(colour, _)| palette.0.iter().any(|(_, it)| it == colour));
        let legend = present.map(|(colour, team)| Key {
            name: name_of(Some(team)),
            colour,
            link: is_a_queue(team).then(|| links::of_queue(&team.name)),
        });
        let rest = palette.0.iter().any(|(_, colour)| *colour == COLOURS);
        let rest = rest.then(|| Key { name: name_of(None), colour: COLOURS, link: None });
        Self {
            tile,
            legend: legend.chain(rest).collect(),
            racks: map.racks.iter().map(|rack| palette.block(rack, tile)).collect(),
            colours: coloured
                .iter()
                .zip(0..)
                .filter(|(it, _)| is_a_queue(it))
                .map(|(it, at)| (it.name.clone(), at))
                .collect(),
        }
    }

    pub fn colour_of(&self, queue: &str) -> Option<usize> {
        self.colours.get(queue).copied()
    }
}
