//! Progress, results and Ctrl-C.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
/// Draws on standard error, and only if that is a terminal.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// The first Ctrl-C ends the search, and what was found is written. The second ends the program.
pub fn catch_interrupts() -> Result<()> {
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, INTERRUPTED.clone())?;
        signal_hook::flag::register(signal, INTERRUPTED.clone())?;
    }
    Ok(())
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

pub fn bar(name: String) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix}  {bar:24} {pos}/{len} goals  {elapsed}  {msg}");
    let bar = ProgressBar::new(0).with_style(style.expect("the template is valid")).with_prefix(name);
    BARS.add(bar.with_finish(ProgressFinish::AndClear))
}

/// A closed pipe costs only the text: the files are still written.
pub fn print(text: &str) {
    BARS.suspend(|| drop(writeln!(std::io::stdout(), "{}", text.trim_end())));
}

pub fn complain(text: &str) {
    BARS.suspend(|| drop(writeln!(std::io::stderr(), "casewright: {text}")));
}
