//! Reads C, and works out what each function expects of its caller.
//!
//! [`parse`] turns a file into plain data. [`analyse`] links such files, follows their values
//! (`flow`), and concludes what a test may do (`infer`). It also writes the thunk: C text through
//! which the executor calls the code without knowing the ABI.

mod assembly;
mod clang;
mod describe;
mod flags;
mod flow;
mod hints;
mod infer;
mod libc;
mod library;
mod linked;
mod names;
mod project;
mod read;
mod syntax;
mod target;
mod thunk;

use anyhow::{Result, ensure};
use casewright_model::Unit;
pub use describe::describe;
pub use flags::source_file;
pub use hints::Hints;
pub use library::Library;
pub use project::{Symbols, compile_commands, database_at};
pub use read::parse;
pub use syntax::Parsed;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The functions to test; all the public ones if empty.
    pub functions: Vec<String>,
    /// Functions to replace by stubs although they are defined.
    pub stubs: Vec<String>,
    /// Also fill private state by hand, and call statics directly.
    pub force_state: bool,
    pub hints: Hints,
}

pub struct Analysis {
    pub unit: Unit,
    /// Compiled instead of the file under test, which it includes.
    pub thunk: String,
}

/// The first file is under test, and the others are linked to it.
pub fn analyse(files: &[&Parsed], options: &Options) -> Result<Analysis> {
    ensure!(!files.is_empty(), "there is no file to test");
    on_deep_stack(|| {
        let linked = linked::Linked::new(files, &options.stubs);
        let flow = flow::Flow::new(&linked);
        let (unit, origins) = infer::unit(&linked, &flow, options)?;
        let thunk = thunk::write(&linked, &unit, &origins, &options.hints)?;
        Ok(Analysis { unit, thunk })
    })
}

/// Generated C has chains of thousands of operators or `else if`s, and we recurse as deep as they do.
fn on_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    const STACK_BYTES: usize = 256 << 20;
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
