//! Runs tests against the compiled unit, in a sandboxed worker.
