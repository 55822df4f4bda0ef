//! Keeps what `__FILE__`, `__DATE__` and `__TIME__` gave out of assertions: the next build has others.

use std::os::unix::ffi::OsStrExt;

use casewright_instrument::abi::BUILD_STAMPS;
use casewright_model::{Check, Event, Expected};

use crate::world::world;

pub fn are_in(bytes: &[u8]) -> bool {
    let paths = world().program.files.iter().map(|path| path.as_os_str().as_bytes());
    let holds = |text: &[u8]| !text.is_empty() && bytes.windows(text.len()).any(|part| part == text);
    paths.chain(BUILD_STAMPS.map(str::as_bytes)).any(holds)
}

fn are_expected(expected: &Expected) -> bool {
    matches!(expected, Expected::Text(bytes) | Expected::Written(bytes) | Expected::Elements { bytes, .. } if are_in(bytes))
}

/// Of a pointer to such a text, it can still be said that it is not null.
pub fn remove_from_checks(checks: &mut Vec<Check>) {
    for check in checks.iter_mut().filter(|check| world().unit.types[check.ty].pointee().is_some()) {
        if matches!(&check.expected, Expected::Text(text) if are_in(text)) {
            check.expected = Expected::NotNull;
        }
    }
    checks.retain(|check| !are_expected(&check.expected));
}

pub fn remove_from_arguments(events: &mut [Event]) {
    for event in events {
        if let Event::Stub { arguments, .. } = event {
            arguments
                .iter_mut()
                .flatten()
                .filter(|it| are_expected(it))
                .for_each(|it| *it = Expected::NotNull);
        }
    }
}
