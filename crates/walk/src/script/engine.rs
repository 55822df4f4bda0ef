//! QuickJS with nothing of the host in it, and with limits on time and memory.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use rquickjs::context::intrinsic::{Date, Eval, Json, MapSet, RegExp, RegExpCompiler};
use rquickjs::{Coerced, Context, Ctx, Function, Object, Persistent, Runtime, Type, Value};
use rustc_hash::FxHashMap;

use super::tokens::tokens;

const TIME_LIMIT: Duration = Duration::from_secs(2);
const MEMORY_LIMIT: usize = 256 << 20;

/// The scope that `global.` stands for. Model `n` has scope `n + 1`.
pub const COMMON: usize = 0;

/// Gives an expression that rebuilds a value, so that objects can be compared and copied.
const TO_SOURCE: &str = r#"(function source(v) {
    if (typeof v === 'function') return `(${v})`;
    if (typeof v === 'string') return JSON.stringify(v);
    if (typeof v === 'bigint') return `${v}n`;
    if (typeof v !== 'object' || v === null) return String(v);
    if (Array.isArray(v)) return `[${Array.from(v, source)}]`;
    if (v instanceof Set || v instanceof Map) return `new ${v.constructor.name}(${source([...v])})`;
    if (v instanceof Date) return `new Date(${+v})`;
    if (v instanceof RegExp) return String(v);
    return `({${Object.keys(v).map(key => `${JSON.stringify(key)}:${source(v[key])}`)}})`;
})"#;

/// A variable's value, free of any engine.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Datum {
    Unset,
    Truth(bool),
    /// The bits of an `f64`.
    Number(u64),
    Text(String),
    /// An expression that rebuilds the value.
    Source(String),
}

#[derive(Debug, Clone)]
pub struct Failure {
    pub cause: String,
    /// The script ran into a limit, so trying it again elsewhere would be slow and pointless.
    pub is_runaway: bool,
}

/// Promises, proxies and typed arrays are left out: a small model spends most of its time making scopes.
type BuiltIns = (Date, Eval, RegExpCompiler, RegExp, Json, MapSet);
type Outcome<T> = Result<T, Failure>;
type Compiled = Persistent<Function<'static>>;

/// Fields drop in this order, and a function must go before its runtime.
pub struct Engine {
    /// `None` for a script that declares names, which only works outside a function.
    compiled: FxHashMap<usize, FxHashMap<String, Option<Compiled>>>,
    scopes: FxHashMap<usize, Context>,
    runtime: Runtime,
    /// When the running script was first seen to be busy.
    busy_since: Rc<Cell<Option<Instant>>>,
    random: Rc<RefCell<fastrand::Rng>>,
}

impl Engine {
    pub fn new(seed: u64) -> Self {
        let runtime = Runtime::new().expect("memory for a script engine");
        runtime.set_memory_limit(MEMORY_LIMIT);
        let busy_since = Rc::new(Cell::new(None));
        let clock = Rc::clone(&busy_since);
        runtime.set_interrupt_handler(Some(Box::new(move || {
            let since = clock.get().unwrap_or_else(Instant::now);
            clock.set(Some(since));
            since.elapsed() > TIME_LIMIT
        })));
        let random = Rc::new(RefCell::new(fastrand::Rng::with_seed(seed)));
        Self { compiled: FxHashMap::default(), scopes: FxHashMap::default(), runtime, busy_since, random }
    }

    /// Drops every variable.
    pub fn reset(&mut self) {
        self.compiled.clear();
        self.scopes.clear();
    }

    fn context(&mut self, scope: usize) -> Context {
        self.busy_since.set(None);
        if let Some(context) = self.scopes.get(&scope) {
            return context.clone();
        }
        let context = Context::custom::<BuiltIns>(&self.runtime).expect("memory for a script scope");
        let random = Rc::clone(&self.random);
        context
            .with(|js| {
                let seeded = Function::new(js.clone(), move || random.borrow_mut().f64())?;
                js.globals().get::<_, Object>("Math")?.set("random", seeded)?;
                eval(&js, HOST_NAMES).map(drop)
            })
            .expect("a new scope takes its built-in names");
        self.scopes.insert(scope, context.clone());
        context
    }

    fn within<T>(&mut self, scope: usize, work: impl FnOnce(&Ctx) -> rquickjs::Result<T>) -> Outcome<T> {
        self.context(scope).with(|js| {
            work(&js).map_err(|error| {
                let thrown = error.is_exception().then(|| js.catch().get::<Coerced<String>>().ok()).flatten();
                let cause = thrown.map_or_else(|| error.to_string(), |text| text.0);
                if self.busy_since.get().is_some_and(|since| since.elapsed() > TIME_LIMIT) {
                    Failure { cause: format!("it ran for more than {TIME_LIMIT:?}"), is_runaway: true }
                } else if cause.contains("out of memory") || cause == "null" {
                    Failure {
                        cause: format!("it used more than {} MB", MEMORY_LIMIT >> 20),
                        is_runaway: true,
                    }
                } else {
                    Failure { cause, is_runaway: false }
                }
            })
        })
    }

    /// Lets the scripts of `scope` reach the common scope as `global`.
    fn expose_common(&mut self, scope: usize) -> Outcome<()> {
        let common = self.within(COMMON, |js| Ok(Persistent::save(js, js.globals())))?;
        self.within(scope, |js| {
            js.globals().prop("global", rquickjs::object::Property::from(common.restore(js)?).configurable())
        })
    }

    /// Parses `code` without running it.
    pub fn compile(&mut self, scope: usize, code: &str) -> Outcome<Option<Compiled>> {
        if let Some(known) = self.compiled.get(&scope).and_then(|all| all.get(code)) {
            return Ok(known.clone());
        }
        if tokens(code).any(|token| token.text == "global") {
            self.expose_common(scope)?;
        }
        let function = self.within(scope, |js| {
            let expression = code.trim_end_matches(|c: char| c == ';' || c.is_whitespace());
            let wrapped = eval(js, &format!("(function(){{return ({expression}\n)}})")).or_else(|_| {
                js.catch();
                eval(js, &format!("(function(){{{code}\n}})"))
            });
            Ok(Persistent::save(js, wrapped?.get::<Function>()?))
        })?;
        // Only `eval` gives the value of the last of several statements, and keeps what they declare.
        let needs_eval = |text| matches!(text, "var" | "function" | "if");
        let mut rest = tokens(code.trim_end().trim_end_matches(';'));
        let function = (!rest.any(|token| needs_eval(token.text))).then_some(function);
        self.compiled.entry(scope).or_default().insert(code.into(), function.clone());
        Ok(function)
    }

    /// Runs `code` and returns its value, if that is a boolean.
    pub fn run(&mut self, scope: usize, code: &str) -> Outcome<Option<bool>> {
        let compiled = self.compile(scope, code)?;
        self.within(scope, |js| {
            let value = match compiled {
                Some(function) => function.restore(js)?.call::<_, Value>(())?,
                None => eval(js, code)?,
            };
            Ok(value.as_bool())
        })
    }

    pub fn test(&mut self, scope: usize, guard: &str) -> Outcome<bool> {
        let truth = match self.run(scope, guard)? {
            None if guard.contains(';') => self.within(scope, |js| Ok(eval(js, guard)?.as_bool()))?,
            truth => truth,
        };
        truth.ok_or_else(|| Failure { cause: "it gives neither true nor false".into(), is_runaway: false })
    }

    pub fn get(&mut self, scope: usize, name: &str) -> Outcome<Datum> {
        let plain = self.within(scope, |js| {
            let value: Value = js.globals().get(name)?;
            Ok(match value.type_of() {
                Type::Undefined if !js.globals().contains_key(name)? => Some(Datum::Unset),
                Type::Bool => value.as_bool().map(Datum::Truth),
                Type::Int | Type::Float => value.as_number().map(|n| Datum::Number((n + 0.0).to_bits())),
                Type::String => Some(Datum::Text(value.get()?)),
                _ => None,
            })
        })?;
        if let Some(datum) = plain {
            return Ok(datum);
        }
        let to_source = self.helper(scope, TO_SOURCE)?;
        self.within(scope, |js| {
            to_source.restore(js)?.call((js.globals().get::<_, Value>(name)?,)).map(Datum::Source)
        })
    }

    fn helper(&mut self, scope: usize, source: &str) -> Outcome<Compiled> {
        if let Some(Some(known)) = self.compiled.get(&scope).and_then(|all| all.get(source)) {
            return Ok(known.clone());
        }
        let function =
            self.within(scope, |js| Ok(Persistent::save(js, eval(js, source)?.get::<Function>()?)))?;
        self.compiled.entry(scope).or_default().insert(source.into(), Some(function.clone()));
        Ok(function)
    }

    pub fn set(&mut self, scope: usize, name: &str, datum: &Datum) -> Outcome<()> {
        if matches!(datum, Datum::Source(source) if source.contains("global.")) {
            self.expose_common(scope)?;
        }
        self.within(scope, |js| match datum {
            Datum::Unset => js.globals().remove(name),
            Datum::Truth(truth) => js.globals().set(name, *truth),
            Datum::Number(bits) => {
                js.globals().set(name, Value::new_number(js.clone(), f64::from_bits(*bits)))
            }
            Datum::Text(text) => js.globals().set(name, text.as_str()),
            Datum::Source(source) => js.globals().set(name, eval(js, source)?),
        })
    }

    /// The variables of a scope as text, in the order in which they were first set.
    pub fn variables(&mut self, scope: usize) -> Outcome<Vec<(String, String)>> {
        self.within(scope, |js| {
            let mut all = Vec::new();
            for property in js.globals().props::<String, Value>() {
                let (name, value) = property?;
                if value.is_function() {
                    continue;
                }
                let json = if value.is_object() { js.json_stringify(value.clone())? } else { None };
                let text =
                    json.map_or_else(|| value.get::<Coerced<String>>().map(|t| t.0), |t| t.to_string())?;
                all.push((name, text));
            }
            Ok(all)
        })
    }
}

/// Scripts written for GraphWalker may print; here that does nothing.
const HOST_NAMES: &str = "Object.defineProperties(globalThis, {
        print: {value() {}, writable: true, configurable: true},
        console: {value: {log() {}}, writable: true, configurable: true}})";

/// Indirect `eval` is sloppy, and what it declares can be deleted again.
fn eval<'js>(js: &Ctx<'js>, code: &str) -> rquickjs::Result<Value<'js>> {
    js.globals().get::<_, Function>("eval")?.call((code,))
}
