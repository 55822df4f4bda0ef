//! The command line: our options, and PICT's flags among or in place of them.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use super::output::Format;
use crate::failure::{Result, Status};
use crate::read::Dialect;
use crate::suite::Strength;

pub const PICT_FLAGS: &str = "\
PICT's flags, which may also start with a hyphen:
  /o:N|max      Strength (default 2); max gives every valid row
  /d:C          Separator of values (default ,); C may be space or tab
  /a:C          Separator of aliases (default |)
  /n:C          Prefix of negative values (default ~)
  /e:FILE       Rows to start from
  /r[:N]        Random seed, from the clock unless N is given
  /c            Tell upper from lower case
  /s            Print statistics in place of the suite
  /f:text|json  Output format";

const EXIT_STATUS: &str = "\
Exit status:
  0  Done, perhaps with warnings
  1  The model is too large, or --verify found a fault
  2  The output could not be written
  3  Bad usage
  4  Bad model file, parameter, sub-model or strength
  5  Bad constraint, or no valid row exists
  6  Bad file of rows";

/// Make a small covering array from a parameter model
#[derive(clap::Parser, Default)]
#[command(name = "casewright combine", no_binary_name = true, after_help = format!("{PICT_FLAGS}\n\n{EXIT_STATUS}"))]
#[command(group = clap::ArgGroup::new("job").args(["extend", "verify", "explain", "locate"]))]
pub struct Options {
    /// A model in the format of PICT, ACTS, CTWedge, CASA or DIMACS
    pub model: PathBuf,
    /// Cover every combination of this many parameters, or `max` [default: 2]
    #[arg(short = 't', long, value_name = "N", value_parser = parse_strength)]
    pub strength: Option<Strength>,
    /// Search for this long, such as 10s or 2m; Ctrl-C prints the best suite so far
    #[arg(long, value_name = "TIME", value_parser = casewright_files::parse_time)]
    pub time: Option<Duration>,
    /// Threads for --time [default: one for each core]
    #[arg(long, value_name = "N", requires = "time", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
    /// Another seed gives another suite [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// How to print rows [default: tsv]
    #[arg(long, value_enum)]
    pub format: Option<Format>,
    /// Keep the rows of this suite, and add what the model now needs
    #[arg(long, value_name = "SUITE")]
    pub extend: Option<PathBuf>,
    /// List this suite's invalid rows and missing combinations; exit 1 if there are any
    #[arg(long, value_name = "SUITE")]
    pub verify: Option<PathBuf>,
    /// Name the constraints that rule out a combination or, without one, each impossible value
    #[arg(long, value_name = "NAME=VALUE", num_args = 0..)]
    pub explain: Option<Vec<String>>,
    /// Name the suspect combinations, given a suite with one more column of pass and fail
    #[arg(long, value_name = "RESULTS")]
    pub locate: Option<PathBuf>,
    #[arg(skip)]
    pub pict: PictFlags,
}

#[derive(Default)]
pub struct PictFlags {
    pub dialect: Dialect,
    pub seeding: Option<PathBuf>,
    pub statistics: bool,
    pub approximate: bool,
    pub shows_seed: bool,
}

fn parse_strength(text: &str) -> std::result::Result<Strength, &'static str> {
    let number = || text.parse().ok().filter(|&strength| strength > 0).map(Strength::Of);
    if text == "max" { Ok(Strength::Max) } else { number().ok_or("expected a number from 1 up, or max") }
}

/// Sets PICT's flags aside from the words that clap should see.
pub fn partition(words: Vec<OsString>) -> (Vec<OsString>, Vec<OsString>) {
    words.into_iter().partition(|word| match word.as_encoded_bytes() {
        b"-t" | b"-h" => false,
        [b'/' | b'-', letter] | [b'/' | b'-', letter, b':', ..] => letter.is_ascii_alphabetic(),
        _ => false,
    })
}

impl Options {
    pub fn apply_pict_flags(&mut self, flags: &[OsString]) -> Result<()> {
        let mut seen = Vec::new();
        for flag in flags {
            let flag = flag.to_string_lossy();
            let (head, argument) =
                flag.split_once(':').map_or((&*flag, None), |(head, rest)| (head, Some(rest)));
            let letter = head.strip_prefix(['/', '-']).unwrap_or_default().to_ascii_lowercase();
            let clashes = match letter.as_str() {
                "o" => self.strength.is_some(),
                "r" => self.seed.is_some(),
                "f" => self.format.is_some(),
                _ => seen.contains(&letter),
            };
            if clashes {
                return Err(Status::Usage.because(format!("{flag} sets something that is already set")));
            }
            let malformed =
                || Status::Usage.because(format!("{flag} is unknown or malformed\n\n{PICT_FLAGS}"));
            self.apply(&letter, argument).ok_or_else(malformed)?;
            seen.push(letter);
        }
        Ok(())
    }

    fn apply(&mut self, letter: &str, argument: Option<&str>) -> Option<()> {
        let character = |text: &str| match text {
            "space" => Some(' '),
            "tab" => Some('\t'),
            _ => text.parse().ok(),
        };
        let syntax = &mut self.pict.dialect.syntax;
        match (letter, argument) {
            (_, Some("")) => return None,
            ("o", Some(text)) => self.strength = Some(parse_strength(text).ok()?),
            ("d", Some(text)) => syntax.separator = character(text)?,
            ("a", Some(text)) => syntax.alias = character(text)?,
            ("n", Some(text)) => syntax.negative = text.parse().ok()?,
            ("e", Some(file)) => self.pict.seeding = Some(file.into()),
            ("r", seed) => {
                let clock = || std::time::UNIX_EPOCH.elapsed().map_or(0, |time| time.subsec_micros().into());
                let seed: i64 = seed.map_or_else(clock, |text| text.parse().unwrap_or(0));
                (self.seed, self.pict.shows_seed) = (Some(seed.rem_euclid(65536) as u64), true);
            }
            ("c", None) => syntax.case_sensitive = true,
            ("s", None) => self.pict.statistics = true,
            ("f", Some(name)) if name.eq_ignore_ascii_case("text") => self.format = Some(Format::Tsv),
            ("f", Some(name)) if name.eq_ignore_ascii_case("json") => self.format = Some(Format::PictJson),
            ("x", _) => self.pict.approximate = true,
            ("v" | "p", None) => {}
            _ => return None,
        }
        Some(())
    }
}
