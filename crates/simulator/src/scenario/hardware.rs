//! Nodes from `--nodes` and from node lists.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use muster_api::config::Config;
use muster_api::document::Document;
use muster_api::kueue::{ClusterQueue, HOSTNAME_LABEL, ResourceFlavor, Topology};
use muster_api::simulated::{BLOCK_LABEL, GPU, RACK_LABEL};
use muster_api::upstream::{self, GangKind};
use muster_engine::Amount;
use muster_reconcile::{Key, Kind};
use serde_json::{Value, json};

use super::Objects;
use crate::input::{self, Inputs};
use crate::trace::{NodeRow, Trace};
use crate::{Error, Remarks};

/// In all.
pub const MAX_NODES: usize = 100_000;
/// Where NVIDIA's feature discovery puts a node's model.
pub const MODEL_LABEL: &str = "nvidia.com/gpu.product";
const MAX_GPUS: u32 = 100_000;
/// Thousandths of a processor and bytes that no job uses up.
const PLENTY: [Amount; 2] = [1 << 40, 1 << 56];
/// For manifests that bring no nodes: those of the sandbox.
const USUAL: Pool = Pool { blocks: 2, racks: 2, nodes: 4, gpus: 8, flavor: None };

/// A value of `--nodes`.
#[derive(Clone, Debug)]
pub enum Hardware {
    /// `[[BLOCKSx]RACKSx]NODESxGPUS[@FLAVOR]`.
    Pool(Pool),
    /// A node list, or manifests.
    File(PathBuf),
}

/// Equal nodes. Each count is of what one of the level above holds.
#[derive(Clone, Debug)]
pub struct Pool {
    blocks: u32,
    racks: u32,
    nodes: u32,
    gpus: u32,
    flavor: Option<String>,
}

impl FromStr for Hardware {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (counts, flavor) =
            text.split_once('@').map_or((text, None), |(counts, flavor)| (counts, Some(flavor.to_owned())));
        let counts: Option<Vec<u32>> =
            counts.split(['x', 'X', '×']).map(|count| count.parse().ok().filter(|count| *count > 0)).collect();
        let pool = match counts.as_deref() {
            Some(&[nodes, gpus]) => Pool { blocks: 1, racks: 1, nodes, gpus, flavor },
            Some(&[racks, nodes, gpus]) => Pool { blocks: 1, racks, nodes, gpus, flavor },
            Some(&[blocks, racks, nodes, gpus]) => Pool { blocks, racks, nodes, gpus, flavor },
            _ if text == "-" || PathBuf::from(text).exists() => return Ok(Self::File(text.into())),
            _ => {
                return Err("expected NODESxGPUS such as 24x8, RACKSxNODESxGPUS such as 6x4x8, or a file that exists"
                    .to_owned());
            }
        };
        if pool.size() > MAX_NODES as u128 || pool.gpus > MAX_GPUS {
            return Err(format!("the limits are {MAX_NODES} nodes, and {MAX_GPUS} GPUs a node"));
        }
        Ok(Self::Pool(pool))
    }
}

impl fmt::Display for Hardware {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pool(Pool { blocks, racks, nodes, gpus, flavor }) => {
                [blocks, racks].iter().skip_while(|count| ***count == 1).try_for_each(|count| write!(f, "{count}x"))?;
                write!(f, "{nodes}x{gpus}")?;
                flavor.iter().try_for_each(|flavor| write!(f, "@{flavor}"))
            }
            Self::File(path) => path.file_name().unwrap_or(path.as_os_str()).display().fmt(f),
        }
    }
}

impl Pool {
    fn size(&self) -> u128 {
        [self.blocks, self.racks, self.nodes].map(u128::from).iter().product()
    }
}

/// What the values of `--nodes` come to.
#[derive(Clone, Default)]
pub struct Given {
    pub pools: Vec<Pool>,
    pub rows: Vec<NodeRow>,
    pub documents: Vec<Document>,
}

impl Given {
    pub fn read(all: &[Hardware], remarks: &mut Remarks) -> Result<Self, Error> {
        let (mut pools, mut inputs) = (Vec::new(), Inputs::default());
        for hardware in all {
            match hardware {
                Hardware::Pool(pool) => pools.push(pool.clone()),
                Hardware::File(path) => inputs.add(std::slice::from_ref(path), input::Given::Setting, remarks)?,
            }
        }
        if let Some(other) = inputs.configs.first() {
            return Err(Error::WrongContent {
                file: other.origin.source.to_string(),
                expected: "a node list or Node manifests",
            });
        }
        Ok(Self { pools, rows: inputs.nodes, documents: inputs.documents })
    }
}

type Labels = BTreeMap<String, String>;

struct Maker<'a> {
    objects: &'a mut Objects,
    gpu: String,
    flavors: BTreeMap<String, ResourceFlavor>,
    /// The label of each level above the host, with how many levels are between the two.
    levels: BTreeMap<String, usize>,
}

/// Returns the resource that the nodes' GPUs, and a trace's, are.
pub fn add_nodes(
    objects: &mut Objects,
    config: &Config,
    (pools, rows): (&[Pool], Vec<NodeRow>),
    trace: &Trace,
    remarks: &mut Remarks,
) -> Result<String, Error> {
    let count = (objects.of_kind(Kind::Node).count() + rows.len()) as u128 + pools.iter().map(Pool::size).sum::<u128>();
    if count > MAX_NODES as u128 {
        return Err(Error::TooManyNodes);
    }
    let mut maker = Maker::new(objects, config);
    let mut pools = pools.to_vec();
    if count == 0 {
        if !trace.jobs.is_empty() {
            return Err(Error::NoNodes);
        }
        let flavors = maker.flavors.keys().cloned().map(Some).collect();
        let flavors = if maker.labels_of_all_flavors().is_some() { vec![None] } else { flavors };
        pools.extend(flavors.into_iter().map(|flavor| Pool { flavor, ..USUAL }));
        remarks.warn(format!(
            "no nodes were given, so there are {} of 8 GPUs; --nodes gives others",
            pools.len() as u128 * USUAL.size()
        ));
    }
    (1..).zip(&pools).try_for_each(|(number, pool)| {
        maker.add_pool(pool, &if pools.len() > 1 { format!("pool{number}-") } else { String::new() })
    })?;
    let has_racks = rows.iter().any(|row| row.rack.is_some());
    for mut row in rows {
        row.rack = row.rack.or_else(|| has_racks.then(|| row.name.clone()));
        maker.add_row(row, remarks);
    }
    Ok(maker.gpu)
}

impl<'a> Maker<'a> {
    fn new(objects: &'a mut Objects, config: &Config) -> Self {
        let policy = muster_translate::policy(config);
        let on_nodes =
            objects.of_kind(Kind::Node).filter_map(|(_, node)| node["status"]["allocatable"].as_object()).flatten();
        let on_nodes = on_nodes.filter(|(_, amount)| *amount != "0" && *amount != 0).map(|(name, _)| name.clone());
        let groups =
            objects.typed::<ClusterQueue>(Kind::ClusterQueue).flat_map(|(_, queue)| queue.spec.resource_groups);
        let gpu =
            on_nodes.chain(groups.flat_map(|group| group.covered_resources)).find(|name| policy.is_accelerator(name));
        let flavors = objects.typed(Kind::ResourceFlavor).map(|(key, flavor)| (key.name.to_string(), flavor)).collect();
        let mut levels = BTreeMap::from([(RACK_LABEL.to_owned(), 0), (BLOCK_LABEL.to_owned(), 1)]);
        for (_, topology) in objects.typed::<Topology>(Kind::Topology) {
            let labels = topology.spec.levels.into_iter().rev().map(|level| level.node_label);
            levels.extend(labels.filter(|label| label != HOSTNAME_LABEL).zip(0..));
        }
        let of_groups = objects.0.iter().flat_map(|(target, stored)| {
            let height = usize::from(matches!(target.kind, Kind::Upstream(_, GangKind::CompositePodGroup)));
            upstream::topology_keys(&stored.value).into_iter().map(move |label| (height, label))
        });
        for (height, label) in BTreeSet::from_iter(of_groups).into_iter().filter(|(_, label)| label != HOSTNAME_LABEL) {
            levels.entry(label).or_insert(height);
        }
        Self { objects, gpu: gpu.unwrap_or_else(|| GPU.to_owned()), flavors, levels }
    }

    /// `None` if no node could be of them all.
    fn labels_of_all_flavors(&self) -> Option<Labels> {
        let mut all = Labels::new();
        let mut labels = self.flavors.values().flat_map(|flavor| &flavor.spec.node_labels);
        labels.all(|(key, value)| all.insert(key.clone(), value.clone()).is_none_or(|old| old == *value)).then_some(all)
    }

    fn add_pool(&mut self, pool: &Pool, prefix: &str) -> Result<(), Error> {
        let names = || self.flavors.keys().cloned().collect::<Vec<_>>().join(", ");
        let (labels, taints) = match &pool.flavor {
            Some(name) => {
                let missing = || {
                    Error::Unclear(format!(
                        "--nodes names the flavor {name}, and the manifests have only these: {}",
                        names()
                    ))
                };
                let spec = &self.flavors.get(name).ok_or_else(missing)?.spec;
                (spec.node_labels.clone(), json!(spec.node_taints))
            }
            None => {
                let unclear = || {
                    Error::Unclear(format!(
                        "the flavors {} need different nodes: say which, as in --nodes 24x8@FLAVOR",
                        names()
                    ))
                };
                (self.labels_of_all_flavors().ok_or_else(unclear)?, json!([]))
            }
        };
        let width = pool.size().to_string().len();
        for index in 0..pool.size() as u32 {
            let rack = index / pool.nodes;
            let domains = [format!("{prefix}rack-{}", rack + 1), format!("{prefix}block-{}", rack / pool.racks + 1)];
            let name = format!("{prefix}node-{:0width$}", index + 1);
            self.add(&name, labels.clone(), domains, pool.gpus, [None; 2]);
            self.objects.make(Kind::Node, &Key::global(&name), &json!({"spec": {"taints": taints}}));
        }
        Ok(())
    }

    fn add_row(&mut self, NodeRow { name, gpus, amounts, model, rack, block }: NodeRow, remarks: &mut Remarks) {
        if self.objects.0.contains_key(&Kind::Node.at(&Key::global(&name))) {
            remarks.warn(format!("the node {name} is given twice, and has the size that comes last"));
        }
        // A flavor that is named after a model is taken to be of it.
        let flavor = model.as_ref().and_then(|model| self.flavors.get(&model.to_lowercase()));
        let labels = self.labels_of_all_flavors().or_else(|| flavor.map(|flavor| flavor.spec.node_labels.clone()));
        let is_by_model = || {
            self.flavors
                .values()
                .any(|flavor| model.is_some() && flavor.spec.node_labels.get(MODEL_LABEL) == model.as_ref())
        };
        if labels.is_none() && !is_by_model() {
            remarks
                .warn("some listed nodes are of no flavor with labels: name the flavor in the column model".to_owned());
        }
        let mut labels = labels.unwrap_or_default();
        labels.extend(model.map(|model| (MODEL_LABEL.to_owned(), model)));
        // Racks are often numbered anew in each block.
        let rack = block.iter().chain(&rack).cloned().reduce(|block, rack| format!("{block}-{rack}"));
        self.add(&name, labels, [rack, block].map(|domain| domain.unwrap_or_else(|| "all".to_owned())), gpus, amounts);
    }

    /// `domains` are its rack and its block. Any wider level has one domain.
    fn add(&mut self, name: &str, mut labels: Labels, domains: [String; 2], gpus: u32, amounts: [Option<Amount>; 2]) {
        for (label, height) in &self.levels {
            labels
                .entry(label.clone())
                .or_insert_with(|| domains.get(*height).map_or("all", |domain| domain).to_owned());
        }
        labels.insert(HOSTNAME_LABEL.to_owned(), name.to_owned());
        let [cpu, memory] = [0, 1].map(|index| amounts[index].unwrap_or(PLENTY[index]));
        let mut allocatable: Value =
            json!({"cpu": format!("{cpu}m"), "memory": memory, "ephemeral-storage": PLENTY[1], "pods": PLENTY[0]});
        allocatable[&self.gpu] = gpus.into();
        let body = json!({"metadata": {"labels": labels}, "status": {"allocatable": allocatable}});
        self.objects.make(Kind::Node, &Key::global(name), &body);
    }
}
