//! What Kubernetes adds to CEL: quantities, versions and regular expressions, and the value of `device`.

use std::cell::{Cell, RefCell};
use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::Arc;

use cel::extractors::{Arguments, This};
use cel::objects::Opaque;
use cel::{Context, DeclarationError, Env, ExecutionError, ResolveResult, Value, extensions};
use muster_api::quantity::Quantity;
use muster_engine::{Attribute, Division, Item, Total};
use regex::bytes::{Regex, RegexBuilder};

use crate::amounts::NANOS;

const LARGEST_REGEX: usize = 1 << 16;
const CACHED_REGEXES: usize = 256;
/// For one device.
const MOST_COMPILATIONS: u64 = 128;

thread_local!(static COMPILATIONS: Cell<u64> = const { Cell::new(0) });

/// How many patterns have been compiled since this was last asked.
pub fn take_compilations() -> u64 {
    COMPILATIONS.take()
}

#[derive(Debug, PartialEq, Eq)]
struct Nanos(Total);

impl Opaque for Nanos {
    fn runtime_type_name(&self) -> &str {
        "kubernetes.Quantity"
    }
}

/// It has no build metadata, which does not bear on order.
#[derive(Debug, PartialEq, Eq)]
struct Version(semver::Version);

impl Opaque for Version {
    fn runtime_type_name(&self) -> &str {
        "kubernetes.Semver"
    }
}

type Text = Arc<String>;
type Unary = fn(&Value) -> Option<Value>;
type Binary = fn(&Value, &Value) -> Option<Value>;

fn opaque(value: impl Opaque) -> Value {
    Value::Opaque(Arc::new(value))
}

fn inside<T: Opaque>(value: &Value) -> Option<&T> {
    if let Value::Opaque(inner) = value { inner.downcast_ref() } else { None }
}

fn answer(function: &str, value: Option<impl Into<Value>>) -> ResolveResult {
    value.map(Into::into).ok_or_else(|| ExecutionError::function_error(function, "it is not defined for such values"))
}

/// A lenient reading drops a leading `v` and zeros, and fills in a missing minor or patch.
fn version(text: &str, is_lenient: bool) -> Option<Value> {
    let normal = || {
        let text = text.strip_prefix('v').unwrap_or(text);
        let (numbers, rest) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
        let mut numbers: Vec<u64> = numbers.split('.').map(|it| it.parse().ok()).collect::<Option<_>>()?;
        numbers.resize(numbers.len().max(3), 0);
        Some(numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(".") + rest)
    };
    let parsed = semver::Version::parse(&if is_lenient { normal()? } else { text.to_owned() }).ok()?;
    Some(opaque(Version(semver::Version { build: semver::BuildMetadata::EMPTY, ..parsed })))
}

fn version_of(arguments: &[Value]) -> Option<Value> {
    let [Value::String(text), rest @ ..] = arguments else { return None };
    version(text, rest == [Value::Bool(true)])
}

fn order(a: &Value, b: &Value) -> Option<Ordering> {
    let of_quantities = inside::<Nanos>(a).zip(inside::<Nanos>(b)).map(|(a, b)| a.0.cmp(&b.0));
    of_quantities.or_else(|| inside::<Version>(a).zip(inside::<Version>(b)).map(|(a, b)| a.0.cmp(&b.0)))
}

fn sum(a: &Value, b: &Value, sign: Total) -> Option<Value> {
    let b = if let Value::Int(units) = b { Total::from(*units) * NANOS } else { inside::<Nanos>(b)?.0 };
    Some(opaque(Nanos(inside::<Nanos>(a)?.0.checked_add(b.checked_mul(sign)?)?)))
}

fn integer(Nanos(nanos): &Nanos) -> Option<i64> {
    (nanos % NANOS == 0).then(|| (nanos / NANOS).try_into().ok())?
}

/// Up to `most` matches. Classes are of ASCII, as in Go, which also keeps them small.
fn search(text: &str, pattern: &str, most: usize) -> Result<Vec<String>, ExecutionError> {
    thread_local!(static COMPILED: RefCell<HashMap<String, Result<Regex, regex::Error>>> = RefCell::default());
    COMPILED.with_borrow_mut(|all| {
        if !all.contains_key(pattern) {
            if COMPILATIONS.get() >= MOST_COMPILATIONS {
                return Err(ExecutionError::function_error("matches", "there are too many patterns"));
            } else if all.len() >= CACHED_REGEXES {
                all.clear();
            }
            COMPILATIONS.set(COMPILATIONS.get() + 1);
            let regex = RegexBuilder::new(pattern)
                .unicode(false)
                .size_limit(LARGEST_REGEX)
                .dfa_size_limit(LARGEST_REGEX)
                .build();
            all.insert(pattern.to_owned(), regex);
        }
        let regex = all[pattern].as_ref().map_err(|cause| ExecutionError::function_error("matches", cause))?;
        let found = regex.find_iter(text.as_bytes()).take(most);
        Ok(found.map(|it| String::from_utf8_lossy(it.as_bytes()).into_owned()).collect())
    })
}

pub fn environment() -> Result<(Arc<Env>, Context<'static, 'static>), DeclarationError> {
    let mut env = Env::stdlib();
    for extension in [extensions::bindings, extensions::strings, extensions::sets, extensions::two_var_comprehensions] {
        env.add_extension(extension)?;
    }
    let env = Arc::new(env);
    let mut all = Context::with_env(env.clone());
    all.add_function("quantity", |text: Text| {
        answer("quantity", Quantity::parse(&text).ok().map(|it| opaque(Nanos(it.nanos()))))
    })?;
    all.add_function("isQuantity", |text: Text| Quantity::parse(&text).is_ok())?;
    all.add_function("semver", |Arguments(all): Arguments| answer("semver", version_of(&all)))?;
    all.add_function("isSemver", |Arguments(all): Arguments| version_of(&all).is_some())?;
    all.add_function("matches", |This(text): This<Text>, pattern: Text| {
        search(&text, &pattern, 1).map(|all| Value::Bool(!all.is_empty()))
    })?;
    all.add_function("find", |This(text): This<Text>, pattern: Text| {
        search(&text, &pattern, 1).map(|all| Value::from(all.concat()))
    })?;
    all.add_function("findAll", |This(text): This<Text>, pattern: Text| {
        search(&text, &pattern, usize::MAX).map(Value::from)
    })?;
    let binary: [(&str, Binary); 5] = [
        ("compareTo", |a, b| Some(Value::Int(order(a, b)? as i64))),
        ("isGreaterThan", |a, b| Some(order(a, b)?.is_gt().into())),
        ("isLessThan", |a, b| Some(order(a, b)?.is_lt().into())),
        ("add", |a, b| sum(a, b, 1)),
        ("sub", |a, b| sum(a, b, -1)),
    ];
    for (name, function) in binary {
        all.add_function(name, move |This(a): This<Value>, b: Value| answer(name, function(&a, &b)))?;
    }
    let unary: [(&str, Unary); 7] = [
        ("sign", |it| Some(Value::Int(inside::<Nanos>(it)?.0.signum() as i64))),
        ("isInteger", |it| Some(integer(inside(it)?).is_some().into())),
        ("asInteger", |it| integer(inside(it)?).map(Value::Int)),
        ("asApproximateFloat", |it| Some(Value::Float(inside::<Nanos>(it)?.0 as f64 / NANOS as f64))),
        ("major", |it| inside::<Version>(it)?.0.major.try_into().ok().map(Value::Int)),
        ("minor", |it| inside::<Version>(it)?.0.minor.try_into().ok().map(Value::Int)),
        ("patch", |it| inside::<Version>(it)?.0.patch.try_into().ok().map(Value::Int)),
    ];
    for (name, function) in unary {
        all.add_function(name, move |This(value): This<Value>| answer(name, function(&value)))?;
    }
    Ok((env, all))
}

fn by_domain<'a>(item: &'a Item, entries: impl Iterator<Item = (&'a str, Value)>) -> Value {
    let mut domains = HashMap::<&str, HashMap<&str, Value>>::new();
    for (name, value) in entries {
        let (domain, name) = name.split_once('/').unwrap_or((&item.maker, name));
        domains.entry(domain).or_default().insert(name, value);
    }
    domains.into()
}

/// Without `detail` it lacks its attributes and capacities, which most classes never read.
pub fn device(item: &Item, detail: bool) -> Value {
    let mut fields = HashMap::from([("driver", Value::from(&*item.maker))]);
    fields.insert("allowMultipleAllocations", (item.division == Division::Shares).into());
    if detail {
        let value = |attribute: &Attribute| match attribute {
            Attribute::Flag(flag) => Value::Bool(*flag),
            Attribute::Number(number) => Value::Int(*number),
            Attribute::Text(text) => Value::from(&**text),
            Attribute::Version(text) => version(text, false).unwrap_or(Value::Null),
        };
        fields.insert("attributes", by_domain(item, item.attributes.iter().map(|(name, it)| (&**name, value(it)))));
        fields
            .insert("capacity", by_domain(item, item.capacities.iter().map(|it| (&*it.name, opaque(Nanos(it.total))))));
    }
    fields.into()
}
