//! Muster's own CSV. ITP's and openb's are the same with other titles.

use muster_api::document::Origin;
use muster_engine::{Amount, Locality};

use super::columns::*;
use super::table::{Cells, Column, Table};
use super::values::Notation;
use super::{JobKind, Limit, Millis, NO_RUN_TIME, Reject, Row, Split, size};
use crate::{Error, Remarks};

const MIB: f64 = 1_048_576.0;

/// The columns that say how long a job ran.
#[derive(Clone, Copy)]
pub enum Lifetime {
    Duration(Column),
    Between(Column, Column),
}

impl Lifetime {
    pub fn of(table: &Table) -> Result<Self, Error> {
        if let Some(column) = table.column(DURATION)? {
            return Ok(Self::Duration(column));
        }
        let ends = table.column(STARTED)?.zip(table.column(FINISHED)?);
        ends.map(|(start, end)| Self::Between(start, end)).ok_or_else(|| table.lacks("duration"))
    }

    /// A job that never started, or has not ended, has no run time.
    pub fn read(
        self,
        cells: &Cells,
        notation: &Notation,
        duration: impl Fn(&str) -> Result<Millis, String>,
    ) -> Result<Millis, Reject> {
        let time = |column| {
            let is_unset = |text: &str| ["unknown", "none"].iter().any(|word| text.eq_ignore_ascii_case(word));
            cells.read(Some(column), |text| if is_unset(text) { Ok(None) } else { notation.time(text).map(Some) })
        };
        match self {
            Self::Duration(column) => cells.read(Some(column), duration)?.ok_or(NO_RUN_TIME),
            Self::Between(start, end) => {
                let (start, end) = time(start)?.flatten().zip(time(end)?.flatten()).ok_or(NO_RUN_TIME)?;
                end.checked_sub(start).ok_or_else(|| Reject::Broken("it ends before it starts".to_owned()))
            }
        }
    }
}

/// The columns for processors and memory, each with what one of its units is worth.
pub struct Amounts([(Option<Column>, f64); 2]);

impl Amounts {
    pub fn of(table: &Table) -> Result<Self, Error> {
        let either = |(usual, worth), other: (Titles, f64)| match table.column(usual)? {
            None => table.column(other.0).map(|column| (column, other.1)),
            column => Ok((column, worth)),
        };
        Ok(Self([either((CPU, 1000.0), (CPU_MILLIS, 1.0))?, either((MEMORY, 1.0), (MEMORY_MIB, MIB))?]))
    }

    /// Thousandths of a processor, and bytes.
    pub fn read(&self, cells: &Cells, notation: &Notation) -> Result<[Option<Amount>; 2], Reject> {
        let [cpu, memory] = self.0.map(|(column, worth)| cells.read(column, |text| notation.amount(text, worth)));
        Ok([cpu?, memory?])
    }
}

struct Columns<'t> {
    notation: &'t Notation<'t>,
    name: Option<Column>,
    submitted: Column,
    lifetime: Lifetime,
    limit: Option<Column>,
    queue: Option<Column>,
    priority: Option<Column>,
    pods: Option<Column>,
    gpus: Option<Column>,
    gpus_per_pod: Option<Column>,
    gpu_millis: Option<Column>,
    amounts: Amounts,
    model: Option<Column>,
    topology: Option<Column>,
}

pub fn rows<'t>(
    table: &'t Table,
    queue_by: Option<&str>,
    remarks: &mut Remarks,
) -> Result<impl Iterator<Item = (Origin, Result<Row, Reject>)> + use<'t>, Error> {
    let columns = Columns {
        notation: &table.notation,
        name: table.column(NAME)?,
        submitted: table.required(SUBMITTED)?,
        lifetime: Lifetime::of(table)?,
        limit: table.column(LIMIT)?,
        queue: table.queue_column(queue_by, QUEUE)?,
        priority: table.column(PRIORITY)?,
        pods: table.column(PODS)?,
        gpus: table.column(GPUS)?,
        gpus_per_pod: table.column(GPUS_PER_POD)?,
        gpu_millis: table.column(GPU_MILLIS)?,
        amounts: Amounts::of(table)?,
        model: table.column(MODEL)?,
        topology: table.column(TOPOLOGY)?,
    };
    if ![GPUS, GPUS_PER_POD, CPU, CPU_MILLIS].iter().any(|titles| table.has(titles)) {
        return Err(table.lacks("gpus"));
    }
    table.note_the_unread(remarks);
    Ok(table.rows(move |cells| columns.row(cells)))
}

impl Columns<'_> {
    fn row(&self, cells: &Cells) -> Result<Row, Reject> {
        let notation = self.notation;
        let (priority, priority_class) = cells.read(self.priority, |text| self.priority(text))?.unwrap_or_default();
        let (kind, has_gpu_fraction) = self.pods(cells)?;
        let models = cells.text(self.model).into_iter().flat_map(|models| models.split('|'));
        let limit = cells.read(self.limit, |text| notation.duration(text))?;
        Ok(Row {
            name: cells.text(self.name).unwrap_or_default().to_owned(),
            submitted: cells.needed(self.submitted, |text| notation.time(text))?,
            duration: self.lifetime.read(cells, notation, |text| notation.duration(text))?,
            limit: limit.map_or(if self.limit.is_some() { Limit::None } else { Limit::Unstated }, Limit::Of),
            priority,
            kind: JobKind {
                queue: cells.text(self.queue).map(String::from),
                priority_class,
                models: models.map(|model| model.trim().to_owned()).collect(),
                locality: cells.read(self.topology, locality)?.unwrap_or_default(),
                ..kind
            },
            has_gpu_fraction,
        })
    }

    /// A number, or the name of a class.
    fn priority(&self, text: &str) -> Result<(i32, Option<String>), String> {
        if text.starts_with(char::is_alphabetic) {
            return Ok((0, Some(text.to_owned())));
        }
        let number = self.notation.number(text)?;
        (f64::from(number as i32) == number)
            .then_some((number as i32, None))
            .ok_or_else(|| "is not a whole number of 32 bits".to_owned())
    }

    /// The job's amounts and their division, and whether a fraction of a GPU was rounded up.
    fn pods(&self, cells: &Cells) -> Result<(JobKind, bool), Reject> {
        let count = |column| {
            cells.read(column, |text| self.notation.number(text).and_then(|number| Ok((size(number)?, number))))
        };
        let (total, each, pods) = (count(self.gpus)?, count(self.gpus_per_pod)?, count(self.pods)?);
        if let Some((_, number)) = pods.filter(|(pods, number)| *pods == 0 || f64::from(*pods) != *number) {
            return Err(Reject::Broken(format!("pods {number} is not a positive whole number")));
        }
        let pods = pods
            .map(|(pods, _)| pods)
            .or_else(|| each.map(|(each, _)| total.map_or(1, |(total, _)| total.div_ceil(each.max(1)).max(1))));
        let product = each.zip(pods).map(|((each, _), pods)| size(f64::from(each) * f64::from(pods))).transpose();
        let gpus = match (total, product.map_err(|cause| Reject::Broken(format!("pods times gpus_per_pod {cause}")))?) {
            (Some((total, _)), Some(product)) if total != product => {
                return Err(Reject::Broken(format!("gpus is {total}, and pods times gpus_per_pod is {product}")));
            }
            (total, product) => product.or(total.map(|(total, _)| total)).unwrap_or(0),
        };
        let is_shared = cells
            .read(self.gpu_millis, |text| self.notation.number(text))?
            .is_some_and(|millis| gpus > 0 && millis < 1000.0);
        let is_rounded = total.into_iter().chain(each).any(|(whole, number)| whole > 0 && f64::from(whole) != number);
        let amounts = self.amounts.read(cells, self.notation)?;
        let [cpu_millis, memory] = amounts.map(|each| each.unwrap_or(0).saturating_mul(pods.unwrap_or(1).into()));
        let split = pods.map_or(Split::ByNode, Split::Exactly);
        Ok((JobKind { gpus, cpu_millis, memory, split, ..JobKind::default() }, is_shared || is_rounded))
    }
}

/// `LEVEL`, `required:LEVEL` or `preferred:LEVEL`.
fn locality(text: &str) -> Result<Locality, String> {
    let (strength, level) = text.split_once(':').unwrap_or(("required", text));
    match (&*strength.trim().to_lowercase(), level.trim()) {
        ("required" | "require", level) if !level.is_empty() => Ok(Locality::Require(level.into())),
        ("preferred" | "prefer", level) if !level.is_empty() => Ok(Locality::Prefer(level.into())),
        _ => Err("is not a topology such as rack or preferred:block".to_owned()),
    }
}
