//! CEL expressions over devices, under a limit on their cost.

mod cost;
mod depth;
mod library;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use cel::common::ast::{CallExpr, EntryExpr, Expr, MapExpr, operators};
use cel::{Context, DeclarationError, Env, IdedExpr, Interrupt, Value};
use k8s_openapi::api::resource::v1::DeviceSelector;
use muster_api::text::clipped;
use muster_engine::{Criterion, Item, Judge, Name};

use self::cost::Cost;

/// As in the API.
const LONGEST: usize = 10 * 1024;
const MOST_STEPS: f64 = 1e6;
/// What a look at one device may take before it counts against the allowance.
const FREE_STEPS: u64 = 2000;
/// What a selector may take beyond that, over all devices. The API's limit is for each, which would stall everyone.
const ALLOWANCE: u64 = 2_000_000;
const STEPS_PER_PATTERN: u64 = 5000;

const LONGEST_CAUSE: usize = 200;
const CACHED: usize = 1024;

static LIBRARY: LazyLock<Result<(Arc<Env>, Context<'static, 'static>), DeclarationError>> =
    LazyLock::new(library::environment);

thread_local!(static ROUNDS: Cell<u64> = const { Cell::new(0) });

/// Counts the rounds of loops, at each of which the interpreter asks whether to stop.
struct Meter;

impl Interrupt for Meter {
    fn is_interrupted(&self) -> bool {
        ROUNDS.set(ROUNDS.get() + 1);
        false
    }
}

struct Program {
    expression: IdedExpr,
    cost: Cost,
    reads_detail: bool,
    spent: AtomicU64,
}

impl Program {
    fn compile(source: &str) -> Result<Self, String> {
        if source.len() > LONGEST {
            return Err(format!("is longer than {LONGEST} bytes"));
        }
        let parse = || -> Result<_, String> {
            depth::check(source)?;
            let (env, _) = LIBRARY.as_ref().map_err(ToString::to_string)?;
            let parsed = env.parser().parse(source);
            let mut expression =
                parsed.map_err(|all| all.errors.first().map(|it| it.msg.clone()).unwrap_or_default())?;
            let cost = cost::of(&expression)?;
            default_domains(&mut expression);
            Ok((expression, cost))
        };
        let (expression, cost) = parse().map_err(|cause| format!("does not compile: {cause}"))?;
        // An overflow may end in something that is no number.
        if cost.steps.is_nan() || cost.steps > MOST_STEPS {
            return Err(format!("costs too much: it may take more than {MOST_STEPS} steps for one device"));
        }
        let reads_detail = source.replace("device.driver", "").contains("device");
        Ok(Self { expression, cost, reads_detail, spent: AtomicU64::new(0) })
    }

    fn run(&self, item: &Item) -> Result<bool, String> {
        if self.spent.load(Ordering::Relaxed) > ALLOWANCE {
            return Err(format!("costs too much: it has taken more than {ALLOWANCE} steps"));
        }
        let mut scope = LIBRARY.as_ref().map_err(ToString::to_string)?.1.new_inner_scope();
        scope.add_variable_from_value("device", library::device(item, self.reads_detail));
        scope.set_interrupt(&Meter);
        let value = scope.resolve(&self.expression);
        let steps = self.cost.steps * (ROUNDS.take() as f64 + 1.0) / (self.cost.rounds + 1.0);
        let steps = steps as u64 + STEPS_PER_PATTERN * library::take_compilations();
        self.spent.fetch_add(steps.saturating_sub(FREE_STEPS), Ordering::Relaxed);
        match value.map_err(|cause| format!("fails: {cause}"))? {
            Value::Bool(passes) => Ok(passes),
            other => Err(format!("gives a value of the type {}, and not true or false", other.type_of())),
        }
    }
}

impl Judge for Program {
    fn judge(&self, item: &Item) -> Result<bool, Name> {
        self.run(item).map_err(|cause| fault(&cause))
    }
}

fn fault(cause: &str) -> Name {
    format!("a selector {}", clipped(cause, LONGEST_CAUSE)).replace('\n', " ").into()
}

/// In Kubernetes, a domain in which a device has nothing is empty rather than missing.
fn default_domains(node: &mut IdedExpr) {
    match &mut node.expr {
        Expr::Select(select) => default_domains(&mut select.operand),
        Expr::List(list) => list.elements.iter_mut().for_each(default_domains),
        Expr::Call(call) => call.target.as_deref_mut().into_iter().chain(&mut call.args).for_each(default_domains),
        Expr::Comprehension(it) => [&mut it.iter_range, &mut it.accu_init, &mut it.loop_step, &mut it.result]
            .into_iter()
            .for_each(default_domains),
        Expr::Map(map) => {
            for entry in &mut map.entries {
                if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                    [&mut entry.key, &mut entry.value].into_iter().for_each(default_domains);
                }
            }
        }
        Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => {}
    }
    if let Expr::Call(call) = &mut node.expr
        && call.func_name == operators::INDEX
        && let Some(Expr::Select(of)) = call.args.first().map(|it| &it.expr)
        && ["attributes", "capacity"].contains(&&*of.field)
        && matches!(&of.operand.expr, Expr::Ident(name) if name == "device")
    {
        call.func_name = operators::OPT_INDEX.to_owned();
        let empty = IdedExpr { id: node.id, expr: Expr::Map(MapExpr::default()) };
        let target = Some(Box::new(IdedExpr { id: node.id, expr: std::mem::take(&mut node.expr) }));
        node.expr = Expr::Call(CallExpr { func_name: "orValue".to_owned(), target, args: vec![empty] });
    }
}

/// The selectors that have been compiled.
#[derive(Default)]
pub(super) struct Selectors(RefCell<HashMap<String, Result<Criterion, Name>>>);

impl Selectors {
    pub fn criteria<'a>(&self, all: impl IntoIterator<Item = &'a DeviceSelector>) -> Result<Vec<Criterion>, Name> {
        let mut known = self.0.borrow_mut();
        let criterion = |selector: &DeviceSelector| {
            let source = &selector.cel.as_ref().ok_or_else(|| fault("is of a kind that is not supported"))?.expression;
            if let Some(compiled) = known.get(source) {
                return compiled.clone();
            } else if known.len() >= CACHED {
                known.clear();
            }
            let compiled = Program::compile(source).map(|it| Criterion::new(source.into(), Arc::new(it)));
            known.entry(source.clone()).or_insert(compiled.map_err(|cause| fault(&cause))).clone()
        };
        all.into_iter().map(criterion).collect()
    }
}

/// A criterion that fails on every item.
pub(super) fn failing(cause: Name) -> Criterion {
    struct Failing(Name);
    impl Judge for Failing {
        fn judge(&self, _: &Item) -> Result<bool, Name> {
            Err(self.0.clone())
        }
    }
    Criterion::new(cause.clone(), Arc::new(Failing(cause)))
}

/// Whether an item passes all criteria.
pub(super) fn passes(criteria: &[Criterion], item: &Item) -> Result<bool, Name> {
    criteria.iter().map(|criterion| criterion.judge(item)).find(|verdict| *verdict != Ok(true)).unwrap_or(Ok(true))
}

#[cfg(test)]
mod tests;
