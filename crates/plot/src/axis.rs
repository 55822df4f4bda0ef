//! Ranges, scales and tick marks.

/// An axis fits its data unless it is given a range.
#[derive(Clone, Debug)]
pub struct Axis {
    pub(crate) label: String,
    log: bool,
    zero: bool,
    range: Option<(f64, f64)>,
    names: Vec<String>,
}

impl Axis {
    pub fn linear(label: impl Into<String>) -> Self {
        Self { label: label.into(), log: false, zero: false, range: None, names: Vec::new() }
    }

    pub fn log(label: impl Into<String>) -> Self {
        Self { log: true, ..Self::linear(label) }
    }

    /// Named places at 0, 1, 2 and so on.
    pub fn categories(label: impl Into<String>, names: Vec<String>) -> Self {
        Self { range: Some((-0.5, names.len() as f64 - 0.5)), names, ..Self::linear(label) }
    }

    /// Shows exactly this range; what lies outside is cut off.
    pub fn range(self, low: f64, high: f64) -> Self {
        Self { range: Some((low, high)), ..self }
    }

    /// Makes a fitted linear axis include zero.
    pub fn from_zero(self) -> Self {
        Self { zero: true, ..self }
    }

    pub(crate) fn can_show(&self, value: f64) -> bool {
        value.is_finite() && (!self.log || value > 0.0)
    }

    pub(crate) fn fit(&self, values: impl Iterator<Item = f64>) -> Scale<'_> {
        let given = self.range.filter(|&(low, high)| self.can_show(low) && self.can_show(high) && low < high);
        let (low, high) = given.unwrap_or_else(|| {
            let values = values.chain(self.zero.then_some(0.0)).filter(|&value| self.can_show(value));
            values.map(|v| (v, v)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((1.0, 1.0))
        });
        let (mut low, mut high) = (self.straighten(low), self.straighten(high));
        if high - low <= low.abs() * 1e-12 {
            let margin = (low.abs() * 0.1).max(0.5);
            (low, high) = (low - margin, high + margin);
        } else if given.is_none() && !self.log {
            let step = round_step(high - low);
            (low, high) = ((low / step).floor() * step, (high / step).ceil() * step);
        }
        Scale { axis: self, low, high }
    }

    /// Linear values are halved, so that the span of any two finite ones is finite.
    fn straighten(&self, value: f64) -> f64 {
        if self.log { value.log10() } else { value / 2.0 }
    }
}

pub(crate) struct Scale<'a> {
    axis: &'a Axis,
    low: f64,
    high: f64,
}

impl Scale<'_> {
    /// 0 at the low end of the axis, 1 at the high end.
    pub fn share(&self, value: f64) -> f64 {
        (self.axis.straighten(value) - self.low) / (self.high - self.low)
    }

    pub fn ticks(&self) -> Vec<(f64, String)> {
        if !self.axis.names.is_empty() {
            let stride = self.axis.names.len().div_ceil(8);
            let places = self.axis.names.iter().enumerate().step_by(stride);
            return places.map(|(place, name)| (place as f64, name.clone())).collect();
        }
        let span = self.high - self.low;
        let values: Vec<f64> = if !self.axis.log {
            multiples(self.low, self.high, round_step(span)).map(|half| half * 2.0).collect()
        } else if span < 1.0 {
            let (low, high) = (10f64.powf(self.low) / 2.0, 10f64.powf(self.high) / 2.0);
            multiples(low, high, round_step(high - low)).map(|half| half * 2.0).collect()
        } else {
            let leads: &[f64] = if span < 2.5 { &[1.0, 2.0, 5.0] } else { &[1.0] };
            let decades = multiples(self.low.floor(), self.high, (span / 8.0).ceil());
            decades.flat_map(|power| leads.iter().map(move |lead| lead * 10f64.powf(power))).collect()
        };
        let shown = values.into_iter().filter(|&value| (-1e-9..=1.0 + 1e-9).contains(&self.share(value)));
        shown.map(|value| (value, tick_text(value))).collect()
    }
}

/// Half of a step of 1, 2 or 5 times a power of ten that cuts the halved `span` into about six.
fn round_step(span: f64) -> f64 {
    let rough = span / 3.5;
    let power = 10f64.powf(rough.log10().floor());
    [1.0, 2.0, 5.0].into_iter().find(|lead| lead * power >= rough).unwrap_or(10.0) * power / 2.0
}

fn multiples(low: f64, high: f64, step: f64) -> impl Iterator<Item = f64> {
    let first = (low / step - 1e-9).ceil();
    (0..20).map(move |i| (first + f64::from(i)) * step).take_while(move |&value| value <= high + step * 1e-9)
}

fn tick_text(value: f64) -> String {
    // Thirteen digits drop the noise of the multiplication and keep close ticks apart.
    let value: f64 = format!("{value:.12e}").parse().unwrap_or(value);
    if value == 0.0 {
        "0".into()
    } else if (1e-3..1e6).contains(&value.abs()) {
        value.to_string()
    } else {
        format!("{value:e}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ticks(axis: &Axis, values: &[f64]) -> String {
        let texts: Vec<_> = axis.fit(values.iter().copied()).ticks().into_iter().map(|tick| tick.1).collect();
        texts.join(" ")
    }

    #[test]
    fn ticks_are_round_numbers() {
        assert_eq!(ticks(&Axis::linear(""), &[0.03, 0.58]), "0 0.1 0.2 0.3 0.4 0.5 0.6");
        assert_eq!(ticks(&Axis::linear("").from_zero(), &[70.0, 95.0]), "0 20 40 60 80 100");
        assert_eq!(ticks(&Axis::log(""), &[0.0, 1.0, 1e4]), "1 10 100 1000 10000");
        assert_eq!(ticks(&Axis::log(""), &[1.0, 30.0]), "1 2 5 10 20");
    }

    #[test]
    fn awkward_data_still_gets_ticks() {
        for values in [&[][..], &[5.0], &[f64::NAN], &[-1e308, 1e308], &[1e-300, 2e-300]] {
            for axis in [Axis::linear(""), Axis::log("")] {
                let text = ticks(&axis, values);
                assert!(text.contains(' ') && !text.contains("NaN"), "{values:?}: {text}");
            }
        }
    }
}
