//! Numbers as options give them.

use std::time::Duration;

const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

/// A bare number means seconds.
pub fn parse_time(text: &str) -> Result<Duration, String> {
    let time = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).map_err(|error| error.to_string()),
        Err(_) => humantime::parse_duration(text).map_err(|error| error.to_string()),
    };
    let time = time.map_err(|error| format!("{error}; write 500ms, 10s or 2h"))?;
    if time <= YEAR { Ok(time) } else { Err("that is more than a year".into()) }
}

/// Nothing is less than NaN or a negative number, so a gate at such a figure would never fail.
pub fn parse_percentage(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|number| (0.0..=100.0).contains(number))
        .ok_or("a percentage is a number from 0 to 100")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_needs_no_unit() {
        assert_eq!(["0.5", "500ms"].map(parse_time), [0; 2].map(|_| Ok(Duration::from_millis(500))));
        assert!(["-1", "nan", "soon", "1e12"].map(parse_time).iter().all(Result::is_err));
    }

    #[test]
    fn a_gate_takes_only_a_percentage() {
        let read = ["0", "99.5", "100", "nan", "-1", "101"].map(|text| parse_percentage(text).ok());
        assert_eq!(read, [Some(0.0), Some(99.5), Some(100.0), None, None, None]);
    }
}
