//! Line and scatter charts as self-contained SVG.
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
mod series;

pub use axis::Axis;
pub use chart::{Chart, panels};
pub use series::Series;
