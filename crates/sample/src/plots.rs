//! The charts of `--plot`.

use std::path::Path;

use casewright_plot::{Axis, Chart, Series, panels};

use crate::Recipe;
use crate::domain::{Domain, Kind, Parameter, Value};
use crate::evaluate::{Experiment, Measures};

/// Only so many of the first parameters are drawn, each against each.
const MOST_PARAMETERS: usize = 5;

pub fn write(path: &Path, svg: &str) -> Result<(), String> {
    let stamped = format!("{svg}<!-- {} -->\n", casewright_files::STAMP);
    casewright_files::write_generated(path, &stamped).map_err(|error| error.to_string())
}

fn axis(Parameter { name, kind }: &Parameter) -> Axis {
    match *kind {
        Kind::Int { low, high } => Axis::linear(name).range(low as f64, high as f64),
        Kind::Float { low, high, log: true } if low > 0.0 => Axis::log(name).range(low, high),
        Kind::Float { low, high, .. } => Axis::linear(name).range(low, high),
        Kind::Choice(ref options) => Axis::categories(name, options.iter().map(Value::to_string).collect()),
        Kind::Sequence { least, most, .. } => {
            Axis::linear(format!("length of {name}")).range(least as f64, most as f64)
        }
    }
}

fn position(kind: &Kind, value: &Value) -> f64 {
    match kind {
        Kind::Choice(options) => options.iter().position(|option| option == value).map(|at| at as f64),
        Kind::Sequence { .. } => Some(Kind::items(value).len() as f64),
        _ => value.number(),
    }
    .unwrap_or(f64::NAN)
}

/// Inputs, with whether each failed. `ran` says whether that is known.
pub fn inputs<'a>(
    domain: &Domain,
    results: impl Iterator<Item = (&'a [Value], bool)> + Clone,
    ran: bool,
) -> String {
    let count = domain.parameters.len().min(MOST_PARAMETERS);
    let pairs = (0..count).flat_map(|x| (x + 1..count).map(move |y| (Some(x), y)));
    // A single parameter is drawn against the order of the tests.
    let pairs: Vec<_> = if count == 1 { vec![(None, 0)] } else { pairs.collect() };
    let chart = |&(x, y): &(Option<usize>, usize)| {
        let along = |index: usize, input: &[Value]| position(&domain.parameters[index].kind, &input[index]);
        let dots = |failed: bool| {
            let chosen = (1..).zip(results.clone()).filter(move |(_, result)| result.1 == failed);
            chosen.map(|(number, (input, _))| {
                (x.map_or(f64::from(number), |x| along(x, input)), along(y, input))
            })
        };
        let across = x.map_or_else(|| Axis::linear("test"), |x| axis(&domain.parameters[x]));
        let chart = Chart::new("Inputs", across, axis(&domain.parameters[y])).size(340, 340);
        if ran {
            chart.with(Series::scatter("passed", dots(false), 2.0)).with(Series::scatter(
                "failed",
                dots(true),
                2.5,
            ))
        } else {
            chart.with(Series::scatter("", dots(false), 2.0))
        }
    };
    panels(&pairs.iter().map(chart).collect::<Vec<_>>(), 3)
}

/// For each pattern, the chance of a failure against the number of tests.
pub fn evaluation(experiment: &Experiment, results: &[(Recipe, Vec<Measures>)]) -> String {
    let (rate, end) = (experiment.rate, 4.0 / experiment.rate);
    let sizes = || (0..=200).map(move |step| f64::from(step) / 200.0 * end);
    let chart = |(index, pattern)| {
        let title = format!("{pattern}, {} dimensions, rate {rate}", experiment.dim);
        let chart = Chart::new(
            title,
            Axis::linear("tests").range(0.0, end),
            Axis::linear("chance of a failure").range(0.0, 1.0),
        );
        let curves = results.iter().map(|(recipe, measures)| {
            let Measures { firsts, .. } = &measures[index];
            let chance = |size| firsts.partition_point(|&first| first <= size) as f64 / firsts.len() as f64;
            Series::line(recipe.to_string(), sizes().map(|size| (size, chance(size))))
        });
        let bound = Series::line("bound", sizes().map(|size| (size, (size * rate).min(1.0))));
        curves.fold(chart, Chart::with).with(bound.colour("#999").dashed())
    };
    panels(&experiment.patterns.iter().enumerate().map(chart).collect::<Vec<_>>(), 2)
}
