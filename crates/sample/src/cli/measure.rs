//! `--evaluate`: a table of each method's measures on each pattern.

use std::io::{self, Write};

use clap::ValueEnum;

use super::{Args, Stop};
use crate::evaluate::{Experiment, Measures, Pattern};
use crate::table::Format;
use crate::{Recipe, plots};

const MOST_EVALUATED_DIMENSIONS: usize = 100;

pub(super) fn evaluate(args: &Args, dim: usize, recipes: &[Recipe]) -> Result<(), Stop> {
    if dim > MOST_EVALUATED_DIMENSIONS {
        return Err(format!("--evaluate takes at most {MOST_EVALUATED_DIMENSIONS} dimensions").into());
    }
    let (rate, suite) = (args.rate, args.suite());
    let patterns =
        if args.pattern.is_empty() { Pattern::value_variants().into() } else { args.pattern.clone() };
    let experiment =
        Experiment { dim, rate, patterns, runs: args.runs, regions: args.regions, suite, seed: args.seed };
    let mut out = io::stdout().lock();
    let width = recipes.iter().map(|recipe| recipe.to_string().len()).fold(6, usize::max);
    match args.format {
        Some(Format::Csv | Format::Spreadsheet) => {
            writeln!(out, "method,pattern,f,f_ratio,f_ratio_error,p,e,seconds")?
        }
        Some(Format::Jsonl) => {}
        None => {
            let cost = args.test_cost;
            writeln!(
                out,
                "Dimensions: {dim}. Failure rate: {rate}. Suite for P and E: {suite} tests. A test takes {cost:?}.\n"
            )?;
            writeln!(
                out,
                "{:width$}  pattern          F      F-ratio      P      E  first failure",
                "method"
            )?;
        }
    }
    let mut results = Vec::new();
    for recipe in recipes {
        let all = experiment.measure(recipe);
        for &Measures { pattern, f_ratio, f_error, p, e, making, .. } in &all {
            let f = f_ratio / rate;
            let seconds = making.as_secs_f64() + f * args.test_cost.as_secs_f64();
            let line = match args.format {
                Some(Format::Csv | Format::Spreadsheet) => {
                    format!("{recipe},{pattern},{f:.1},{f_ratio:.4},{f_error:.4},{p:.4},{e:.4},{seconds:.6}")
                }
                Some(Format::Jsonl) => serde_json::json!({
                    "method": recipe.to_string(), "pattern": pattern.to_string(), "f": f, "f_ratio": f_ratio,
                    "f_ratio_error": f_error, "p": p, "e": e, "seconds": seconds,
                })
                .to_string(),
                None => format!(
                    "{recipe:width$}  {pattern:7} {f:10.1}  {f_ratio:4.2} ± {f_error:4.2}  {p:5.2}  {e:5.2}  {seconds:11.6} s"
                ),
            };
            writeln!(out, "{line}")?;
        }
        results.push((*recipe, all));
    }
    Ok(args.plot.iter().try_for_each(|path| plots::write(path, &plots::evaluation(&experiment, &results)))?)
}
