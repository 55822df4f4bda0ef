//! Adds the functions of `probes.ll` to a module, and calls them.

use std::mem::offset_of;

use anyhow::{Context as _, Result};

use crate::abi::{self, CONTROL, Control};
use crate::gauge::Gauge;
use crate::llvm::{Builder, Context, IntPredicate, Module, Value};

/// How many times in a run a check that passes has its distance taken.
const MEASURED_PASSES: usize = 16;
/// How many of its last steps tell which loop a run is stuck in.
const LOW_FUEL: usize = 1024;

/// How the gap between a gauge's two sides is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Signed,
    Unsigned,
    /// Unsigned, where the second side already has the other answer.
    Apart,
    Float,
    Double,
    /// From a result to the largest magnitude that fits.
    Headroom,
    /// The first side is the distance.
    Given,
}

/// By measure: its name, its gap function, and whether a tie matters to it.
const MEASURES: [(&str, &str, bool); 7] = [
    ("signed", "signed", true),
    ("unsigned", "unsigned", true),
    ("apart", "unsigned", false),
    ("float", "float", true),
    ("double", "double", true),
    ("headroom", "headroom", true),
    ("given", "given", false),
];

/// How much of each probe is copied to its site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inlining {
    /// One call, which compiles fastest.
    None,
    /// All but the taking of distances.
    Counts,
    All,
}

fn text(inlining: Inlining) -> String {
    let source = include_str!("probes.ll");
    let (shared, template) = source.split_once("; FOR EACH MEASURE").unwrap_or((source, ""));
    let mut text = shared.to_owned();
    for (name, gap, has_tie) in MEASURES {
        text += &template
            .replace("$MEASURE(", &format!("{name}("))
            .replace("$GAP", gap)
            .replace("$HAS_TIE", &has_tie.to_string());
    }
    let numbers = [
        ("$FUEL", CONTROL + offset_of!(Control, fuel)),
        ("$PLACE", CONTROL + offset_of!(Control, place)),
        ("$GARBAGE", CONTROL + offset_of!(Control, garbage)),
        ("$SOILS", CONTROL + offset_of!(Control, soils)),
        ("$REACHED_COUNT", CONTROL + offset_of!(Control, reached_count)),
        ("$REACHED", abi::REACHED),
        ("$STATES", abi::STATES),
        ("$REGISTERS_START", abi::REGISTERS.start),
        ("$REGISTERS_LENGTH", abi::REGISTERS.len()),
        ("$MEASURED_PASSES", MEASURED_PASSES),
        ("$LOW_FUEL", LOW_FUEL),
    ];
    let hooks = [
        ("$OUT_OF_FUEL", abi::OUT_OF_FUEL),
        ("$FAULT", abi::FAULT),
        ("$REGISTER_READ", abi::REGISTER_READ),
        ("$REGISTER_WRITE", abi::REGISTER_WRITE),
    ];
    text = numbers.iter().fold(text, |text, (name, number)| text.replace(name, &number.to_string()));
    text = hooks.iter().fold(text, |text, (name, symbol)| text.replace(name, symbol));
    if inlining == Inlining::None {
        // Unoptimised code keeps nothing in registers across a call anyway.
        text = text.replace("preserve_mostcc ", "");
    }
    let inlined = [inlining != Inlining::None, inlining != Inlining::Counts, true];
    for (group, inlined) in inlined.into_iter().enumerate() {
        text += &format!(
            "attributes #{group} = {{ nounwind {} }}\n",
            if inlined { "alwaysinline" } else { "noinline" }
        );
    }
    text
}

/// The probes' functions in one module. `probes.ll` says what each does.
pub struct Probes {
    pub take: Value,
    pub hit: Value,
    pub meet: Value,
    pub burn: Value,
    pub soil: Value,
    pub watch: Value,
    pub choose: Value,
    pub read: Value,
    pub write: Value,
    pub sum: Value,
    pub either: Value,
    pub fault: Value,
    /// By measure: for a branch, for a check, for the distance alone, and for a fork.
    measuring: Vec<[Value; 4]>,
}

impl Probes {
    pub fn link(context: &Context, module: &Module, inlining: Inlining) -> Result<Self> {
        module.link(context.parse(text(inlining).as_bytes())?)?;
        let named =
            |name: &str| module.function(name).with_context(|| format!("the probe {name} is missing"));
        let find = |name: &str| named(&format!("casewright.{name}"));
        let family = |&(measure, ..): &(&str, &str, bool)| {
            let find = |kind: &str| find(&format!("{kind}.{measure}"));
            Ok([find("branch")?, find("check")?, find("distance")?, find("fork")?])
        };
        Ok(Self {
            take: find("take")?,
            hit: find("hit")?,
            meet: find("hit.if")?,
            burn: find("burn")?,
            soil: find("soil")?,
            watch: find("watch")?,
            choose: find("choose")?,
            read: find("read")?,
            write: find("write")?,
            sum: find("sum")?,
            either: find("either")?,
            fault: named(abi::FAULT)?,
            measuring: MEASURES.iter().map(family).collect::<Result<_>>()?,
        })
    }

    pub fn branch(&self, builder: &Builder, state: Value, yes: Value, gauge: &Gauge) {
        let ([left, right], tie) = (gauge.sides, builder.number(1, gauge.tie.into()));
        builder.call(self.measuring[gauge.measure as usize][0], &[state, yes, left, right, tie]);
    }

    pub fn fork(&self, builder: &Builder, [own, other]: [Value; 2], yes: Value, gauge: &Gauge) {
        let ([left, right], tie) = (gauge.sides, builder.number(1, gauge.tie.into()));
        builder.call(self.measuring[gauge.measure as usize][3], &[own, other, yes, left, right, tie]);
    }

    pub fn check(&self, builder: &Builder, state: Value, failed: Value, gauge: &Gauge, fault: Value) {
        let ([left, right], tie) = (gauge.sides, builder.number(1, gauge.tie.into()));
        builder.call(self.measuring[gauge.measure as usize][1], &[state, failed, left, right, tie, fault]);
    }

    /// The distance to the answer other than `yes`.
    pub fn distance(&self, builder: &Builder, gauge: &Gauge, yes: Value) -> Value {
        let beyond = builder.compare(IntPredicate::EQ, yes, builder.number(1, gauge.tie.into()));
        builder.call(self.measuring[gauge.measure as usize][2], &[gauge.sides[0], gauge.sides[1], beyond])
    }
}
