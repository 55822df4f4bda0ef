//! One named set of points, and how it is drawn.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mark {
    Line,
    Steps,
    Dots { radius: f64 },
}

/// Points that an axis cannot show (not finite, or not positive on a log axis) are left out.
#[derive(Clone, Debug)]
pub struct Series {
    pub(crate) name: String,
    pub(crate) points: Vec<(f64, f64)>,
    pub(crate) mark: Mark,
    pub(crate) colour: Option<String>,
    pub(crate) dashed: bool,
}

impl Series {
    fn new(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>, mark: Mark) -> Self {
        Self { name: name.into(), points: points.into_iter().collect(), mark, colour: None, dashed: false }
    }

    /// Points joined by straight lines. A series with an empty name stays out of the legend.
    pub fn line(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(name, points, Mark::Line)
    }

    /// A value that holds until the next point, such as a count over time.
    pub fn steps(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(name, points, Mark::Steps)
    }

    /// Separate dots of `radius` pixels.
    pub fn scatter(
        name: impl Into<String>,
        points: impl IntoIterator<Item = (f64, f64)>,
        radius: f64,
    ) -> Self {
        Self::new(name, points, Mark::Dots { radius })
    }

    /// Any SVG colour, in place of the palette's next.
    pub fn colour(self, colour: impl Into<String>) -> Self {
        Self { colour: Some(colour.into()), ..self }
    }

    pub fn dashed(self) -> Self {
        Self { dashed: true, ..self }
    }
}
