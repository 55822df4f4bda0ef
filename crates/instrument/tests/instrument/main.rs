//! Builds C with probes, runs it in a small runner of its own, and looks at what was recorded.

mod distances;
mod faults;
mod goals;
mod linking;
mod subject;
