//! Line charts, scatter charts and control-flow graphs as self-contained SVG.
//!
//! ```
//! use casewright_plot::{Axis, Chart, Series};
//!
//! let svg = Chart::new("Coverage", Axis::log("seconds"), Axis::linear("goals").from_zero())
//!     .with(Series::line("search", [(0.01, 3.0), (0.1, 9.0), (1.0, 12.0)]))
//!     .to_svg();
//! assert!(svg.starts_with("<svg"));
//! ```

mod axis;
mod chart;
mod flow;
mod series;
mod svg;

pub use axis::Axis;
pub use chart::{Chart, panels};
pub use flow::{Arrow, Flow, flows};
pub use series::Series;
