//! A list of nodes, such as openb's.

use muster_engine::Amount;

use super::columns::*;
use super::plain::Amounts;
use super::table::{Cells, Table};
use super::{Reject, size};
use crate::scenario::MAX_NODES;
use crate::{Error, Remarks};

#[derive(Clone)]
pub struct NodeRow {
    pub name: String,
    pub gpus: u32,
    /// Thousandths of a processor, and bytes of memory. What is unset never runs out.
    pub amounts: [Option<Amount>; 2],
    pub model: Option<String>,
    pub rack: Option<String>,
    pub block: Option<String>,
}

pub fn is_node_list(table: &Table) -> bool {
    table.has(NODE) && ![SUBMITTED, DURATION, STARTED, FINISHED].iter().any(|titles| table.has(titles))
}

impl NodeRow {
    pub fn all(table: &Table, remarks: &mut Remarks) -> Result<Vec<Self>, Error> {
        let (name, gpus, amounts) = (table.required(NODE)?, table.required(GPUS)?, Amounts::of(table)?);
        let labels = [table.column(MODEL)?, table.column(RACK)?, table.column(BLOCK)?];
        table.note_the_unread(remarks);
        let whole = |text: &str| match table.notation.number(text)? {
            number if number < 0.0 || number.fract() > 0.0 => Err("is not a whole number of GPUs".to_owned()),
            number => size(number),
        };
        let read = |cells: &Cells| {
            let labels = labels.map(|column| cells.text(column).map(String::from));
            let name = cells.needed(name, |text| Ok(text.to_owned()))?;
            Ok((name, cells.needed(gpus, whole)?, amounts.read(cells, &table.notation)?, labels))
        };
        let (mut nodes, mut names) = (Vec::new(), std::collections::BTreeSet::new());
        for (origin, row) in table.rows(read) {
            match row {
                Ok(_) if nodes.len() == MAX_NODES => return Err(Error::TooManyNodes),
                Ok((name, ..)) if !names.insert(name.clone()) => {
                    remarks.error(origin, format!("the node {name:?} is listed twice"))
                }
                Ok((name, gpus, amounts, [model, rack, block])) => {
                    nodes.push(Self { name, gpus, amounts, model, rack, block })
                }
                Err(Reject::Broken(cause)) => remarks.error(origin, cause),
                Err(Reject::Skip(cause)) => remarks.skip(cause, &origin),
            }
        }
        Ok(nodes)
    }
}
