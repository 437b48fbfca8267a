//! An upper bound on the work of an expression, found before it is run.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue, operators};

/// Parsing and evaluation recurse once for each level.
pub const MOST_DEPTH: usize = 40;
const BYTES_PER_STEP: f64 = 64.0;
const STEPS_PER_MATCH: f64 = 20.0;
/// The names of types and libraries.
const BUILT_IN: [&str; 13] = [
    "bool",
    "bytes",
    "double",
    "int",
    "list",
    "map",
    "null_type",
    "optional",
    "optional_type",
    "sets",
    "string",
    "strings",
    "type",
];

/// How large a value may be.
#[derive(Clone, Copy, Default)]
struct Size {
    /// Its elements.
    length: f64,
    /// The elements of anything inside it.
    inner: f64,
    bytes: f64,
    /// The bytes of its largest element.
    each: f64,
}

const SCALAR: Size = Size { length: 1.0, inner: 0.0, bytes: 1.0, each: 1.0 };
/// The API allows a device 32 attributes of 64 bytes. A selector is rarely about more than one at once.
const DEVICE: Size = Size { length: 32.0, inner: 32.0, bytes: 64.0, each: 64.0 };

impl Size {
    fn text(bytes: f64) -> Self {
        Self { length: bytes, inner: 1.0, bytes, each: bytes }
    }

    fn element(self) -> Self {
        Self { length: self.inner, bytes: self.each, ..self }
    }

    fn beside(self, other: Self) -> Self {
        Self {
            length: self.length + other.length,
            inner: self.inner.max(other.inner),
            bytes: self.bytes + other.bytes,
            each: self.each.max(other.each),
        }
    }

    fn or(self, other: Self) -> Self {
        Self { length: self.length.max(other.length), bytes: self.bytes.max(other.bytes), ..self.beside(other) }
    }

    fn holding(all: &[Self]) -> Self {
        let one =
            |it: &Self| Self { length: 1.0, inner: it.length.max(it.inner), bytes: it.bytes + 1.0, each: it.bytes };
        all.iter().map(one).fold(Self::default(), Self::beside)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub steps: f64,
    /// The rounds of loops among them.
    pub rounds: f64,
}

pub fn too_deep() -> String {
    format!("it is nested more than {MOST_DEPTH} deep")
}

/// Fails for an expression that is too deep, or names what does not exist.
pub fn of(expression: &IdedExpr) -> Result<Cost, String> {
    let mut walk = Walk { variables: vec![("device", DEVICE)], cost: Cost::default(), times: 1.0, depth: 0 };
    walk.size(expression).map(|_| walk.cost)
}

struct Walk<'a> {
    variables: Vec<(&'a str, Size)>,
    cost: Cost,
    /// How often what is being looked at runs.
    times: f64,
    depth: usize,
}

impl<'a> Walk<'a> {
    fn size(&mut self, IdedExpr { expr, .. }: &'a IdedExpr) -> Result<Size, String> {
        self.depth += 1;
        let text = |length: usize| Size::text(length as f64);
        let size = match expr {
            _ if self.depth > MOST_DEPTH => return Err(too_deep()),
            Expr::Literal(LiteralValue::String(value)) => text(value.inner().len()),
            Expr::Literal(LiteralValue::Bytes(value)) => text(value.inner().len()),
            Expr::Literal(_) | Expr::Unspecified => SCALAR,
            Expr::Ident(name) => {
                let known = self.variables.iter().rfind(|(known, _)| known == name).map(|(_, size)| *size);
                known
                    .or(BUILT_IN.contains(&&**name).then_some(SCALAR))
                    .ok_or_else(|| format!("{name} is not declared"))?
            }
            Expr::Select(select) => self.size(&select.operand)?.element(),
            Expr::List(list) => Size::holding(&self.sizes(list.elements.iter())?),
            Expr::Map(map) => {
                let parts = map.entries.iter().flat_map(|entry| match &entry.expr {
                    EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
                    EntryExpr::StructField(field) => vec![&field.value],
                });
                Size::holding(&self.sizes(parts)?)
            }
            Expr::Struct(value) => return Err(format!("{} is not declared", value.type_name)),
            Expr::Call(call) => self.call(call)?,
            Expr::Comprehension(comprehension) => self.comprehension(comprehension)?,
        };
        self.depth -= 1;
        self.cost.steps += self.times * (1.0 + size.bytes / BYTES_PER_STEP);
        Ok(size)
    }

    fn sizes(&mut self, all: impl Iterator<Item = &'a IdedExpr>) -> Result<Vec<Size>, String> {
        all.map(|each| self.size(each)).collect()
    }

    fn call(&mut self, CallExpr { func_name, target, args }: &'a CallExpr) -> Result<Size, String> {
        let all = self.sizes(target.as_deref().into_iter().chain(args))?;
        let (first, last) = (all.first().copied().unwrap_or(SCALAR), all.last().copied().unwrap_or(SCALAR));
        let product = (first.bytes + 1.0) * (last.bytes + 1.0);
        Ok(match &**func_name {
            operators::ADD => first.beside(last),
            operators::IN => {
                self.cost.steps += self.times * last.length;
                SCALAR
            }
            operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT => first.element(),
            "replace" | "join" | "format" => Size::text(product),
            "split" | "findAll" => {
                self.cost.steps += self.times
                    * if func_name == "split" { first.bytes } else { first.bytes * product / BYTES_PER_STEP };
                Size { length: first.bytes + 1.0, inner: first.bytes, bytes: 2.0 * first.bytes, each: first.bytes }
            }
            "quote" | "string" | "bytes" => Size::text(4.0 * last.bytes + 32.0),
            "matches" | "find" | "contains" | "intersects" | "equivalent" | "indexOf" | "lastIndexOf" => {
                let pair: f64 = all.iter().rev().take(2).map(|it| it.bytes + 1.0).product();
                self.cost.steps += self.times * (STEPS_PER_MATCH + pair / BYTES_PER_STEP);
                if func_name == "find" { first } else { SCALAR }
            }
            name if name != operators::CONDITIONAL && name.contains('_') && !name.contains('@') => SCALAR,
            _ => all.into_iter().fold(SCALAR, Size::or),
        })
    }

    /// `cel.bind` is one with no rounds.
    fn comprehension(&mut self, of: &'a ComprehensionExpr) -> Result<Size, String> {
        let (range, start) = (self.size(&of.iter_range)?, self.size(&of.accu_init)?);
        let (outer, times) = (self.variables.len(), self.times);
        self.variables.push((&of.accu_var, start));
        self.variables.extend([&of.iter_var].into_iter().chain(&of.iter_var2).map(|name| (&**name, range.element())));
        self.times *= range.length;
        self.cost.rounds += self.times;
        let round = self.size(&of.loop_cond).and_then(|_| self.size(&of.loop_step))?;
        self.times = times;
        let grown = Size { length: round.length * range.length, bytes: round.bytes * range.length, ..round };
        self.variables.truncate(outer);
        self.variables.push((&of.accu_var, start.or(grown)));
        let size = self.size(&of.result);
        self.variables.truncate(outer);
        size
    }
}
