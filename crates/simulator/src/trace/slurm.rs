//! The output of Slurm's `sacct -P`.

use muster_api::document::Origin;
use muster_engine::Amount;

use super::columns::*;
use super::plain::Lifetime;
use super::table::{Cells, Column, Table};
use super::values::{Notation, clock, span};
use super::{JobKind, Limit, Millis, Reject, Row, Split, size};
use crate::{Error, Remarks};

const SIZES: [Titles; 5] = [TRES[0], TRES[1], GRES[0], GRES[1], SLURM_CPUS];

pub fn is_slurm(table: &Table) -> bool {
    SIZES.iter().any(|titles| table.has(titles)) || (table.has(&["elapsed", "elapsedraw"]) && !table.has(GPUS))
}

/// What a job was given, or asked for.
#[derive(Default)]
struct Tres {
    gpus: f64,
    cpus: f64,
    memory: f64,
    nodes: f64,
}

struct Columns<'t> {
    notation: &'t Notation<'t>,

    id: Option<Column>,
    submitted: Column,
    lifetime: Lifetime,
    limit: Option<Column>,
    limit_minutes: Option<Column>,
    queue: Option<Column>,
    tres: [Option<Column>; 2],
    gres: [Option<Column>; 2],
    cpus: Option<Column>,
    nodes: Option<Column>,
}

pub fn rows<'t>(
    table: &'t Table,
    queue_by: Option<&str>,
    remarks: &mut Remarks,
) -> Result<impl Iterator<Item = (Origin, Result<Row, Reject>)> + use<'t>, Error> {
    if !SIZES.iter().any(|titles| table.has(titles)) {
        return Err(table.lacks("AllocTRES"));
    }
    let columns = Columns {
        notation: &table.notation,

        id: table.column(NAME)?,
        submitted: table.required(SUBMITTED)?,
        lifetime: Lifetime::of(table)?,
        limit: table.column(LIMIT)?,
        limit_minutes: table.column(LIMIT_MINUTES)?,
        queue: table.queue_column(queue_by, SLURM_QUEUE)?,
        tres: [table.column(TRES[0])?, table.column(TRES[1])?],
        gres: [table.column(GRES[0])?, table.column(GRES[1])?],
        cpus: table.column(SLURM_CPUS)?,
        nodes: table.column(SLURM_NODES)?,
    };
    table.note_the_unread(remarks);
    Ok(table.rows(move |cells| columns.row(cells)))
}

impl Columns<'_> {
    fn row(&self, cells: &Cells) -> Result<Row, Reject> {
        let name = cells.text(self.id).unwrap_or_default();
        if name.starts_with(|first: char| first.is_ascii_digit()) && name.contains('.') {
            return Err(Reject::Skip("it is a step of a job"));
        }
        let Tres { gpus, cpus, memory, nodes } = self.resources(cells)?;
        let count = |number| size(number).map_err(|cause| Reject::Broken(format!("its size {cause}")));
        let kind = JobKind {
            queue: cells.text(self.queue).map(String::from),
            gpus: count(gpus)?,
            cpu_millis: Amount::from(count(cpus)?) * 1000,
            memory: memory as Amount,
            split: if nodes >= 1.0 { Split::Preferably(count(nodes)?) } else { Split::ByNode },
            ..JobKind::default()
        };
        Ok(Row {
            name: name.to_owned(),
            submitted: cells.needed(self.submitted, |text| self.notation.time(text))?,
            duration: self.lifetime.read(cells, self.notation, |text| self.duration(text))?,
            limit: self.limit(cells)?,
            priority: 0,
            kind,
            has_gpu_fraction: gpus.fract() > 0.0,
        })
    }

    /// To Slurm, two fields are minutes and seconds.
    fn duration(&self, text: &str) -> Result<Millis, String> {
        clock(text).map_or_else(|| self.notation.duration(text), span)
    }

    fn limit(&self, cells: &Cells) -> Result<Limit, Reject> {
        let Some(column) = self.limit.or(self.limit_minutes) else { return Ok(Limit::Unstated) };
        let read = |text: &str| match text {
            // Such as UNLIMITED and Partition_Limit.
            _ if text.starts_with(char::is_alphabetic) => Ok(Limit::None),
            _ if self.limit.is_some() => self.duration(text).map(Limit::Of),
            _ => span(self.notation.number(text)? * 60.0).map(Limit::Of),
        };
        Ok(cells.read(Some(column), read)?.unwrap_or(Limit::None))
    }

    fn resources(&self, cells: &Cells) -> Result<Tres, Reject> {
        let filled =
            |columns: [Option<Column>; 2]| columns.into_iter().find(|each| cells.text(*each).is_some()).flatten();
        let mut all = cells.read(filled(self.tres), tres)?.unwrap_or_default();
        let count = |column| cells.read(column, |text| scaled(text).ok_or_else(|| "is not a number".to_owned()));
        all.cpus = count(self.cpus)?.unwrap_or(all.cpus);
        all.nodes = count(self.nodes)?.unwrap_or(all.nodes);
        if all.gpus == 0.0 {
            all.gpus = cells.read(filled(self.gres), gres)?.unwrap_or(0.0) * all.nodes.max(1.0);
        }
        Ok(all)
    }
}

/// A number with Slurm's binary suffixes.
fn scaled(text: &str) -> Option<f64> {
    let power =
        text.chars().last().and_then(|last| "KMGTP".find(last.to_ascii_uppercase())).map(|index| index as i32 + 1);
    let number: f64 = text[..text.len() - usize::from(power.is_some())].parse().ok()?;
    Some(number * 1024_f64.powi(power.unwrap_or(0))).filter(|number| number.is_finite() && *number >= 0.0)
}

/// Such as `cpu=64,gres/gpu=8,gres/gpu:h100=8,mem=512G,node=1`. The untyped count is the sum of the typed ones.
fn tres(text: &str) -> Result<Tres, String> {
    let (mut all, mut typed) = (Tres::default(), 0.0);
    for item in text.split(',') {
        let fault = || "is not a list such as cpu=8,gres/gpu=1,mem=64G".to_owned();
        let (name, amount) = item.split_once('=').ok_or_else(fault)?;
        let amount = || scaled(amount.trim()).ok_or_else(fault);
        match &*name.trim().to_lowercase() {
            "cpu" => all.cpus = amount()?,
            "mem" => all.memory = amount()?,
            "node" => all.nodes = amount()?,
            "gres/gpu" => all.gpus = amount()?,
            name if name.starts_with("gres/gpu:") => typed += amount()?,
            _ => {}
        }
    }
    Ok(Tres { gpus: all.gpus.max(typed), ..all })
}

/// The GPUs of each node, in the older form `gpu:h100:4`.
fn gres(text: &str) -> Result<f64, String> {
    let items = text.split(',').map(|item| item.split('(').next().unwrap_or_default());
    let counts = items.filter(|item| *item == "gpu" || item.starts_with("gpu:")).map(|item| item.rsplit(':').next());
    Ok(counts.map(|count| count.and_then(scaled).unwrap_or(1.0)).sum())
}
