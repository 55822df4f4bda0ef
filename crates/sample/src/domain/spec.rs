//! Reads a spec file: a parameter or a constraint on each line.

use std::collections::HashSet;

use casewright_files::nearest_name;

use super::tokens::{Cursor, integer};
use super::{Constraint, Domain, Kind, MOST_AXES, Parameter, Value, constraint};

const TYPES: [&str; 14] = [
    "int", "float", "bool", "choice", "string", "list", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64",
];
const DEEPEST_LIST: usize = 8;

/// `file` names the text in errors.
pub fn parse(file: &str, text: &str) -> Result<Domain, String> {
    let (mut parameters, mut requirements) = (Vec::new(), Vec::new());
    let (mut names, mut axes) = (HashSet::new(), 0usize);
    for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
        let place = format!("{file}:{number}");
        let mut cursor = Cursor::new(line);
        if cursor.rest().is_empty() {
            continue;
        }
        if cursor.eat("require") && !cursor.rest().starts_with(':') {
            requirements.push((place, cursor.rest().to_owned()));
            continue;
        }
        let parameter = parameter(&mut Cursor::new(line)).map_err(|cause| format!("{place}: {cause}"))?;
        if !names.insert(parameter.name.clone()) {
            return Err(format!("{place}: `{}` is declared twice", parameter.name));
        }
        axes = axes.saturating_add(parameter.kind.axes());
        if axes > MOST_AXES {
            return Err(format!("{place}: {}", too_large()));
        }
        parameters.push(parameter);
    }
    if parameters.is_empty() {
        return Err(format!("{file}:1: there is no parameter; declare one as in `speed: float 0 .. 120`"));
    }
    let constraints =
        requirements.into_iter().map(|(place, text)| match constraint::parse(&text, &parameters) {
            Ok(condition) => Ok(Constraint { place, text, condition }),
            Err(cause) => Err(format!("{place}: {cause}")),
        });
    let constraints = constraints.collect::<Result<_, _>>()?;
    Ok(Domain { parameters, constraints })
}

fn too_large() -> String {
    format!("an input can hold at most {MOST_AXES} numbers and characters")
}

fn parameter(cursor: &mut Cursor) -> Result<Parameter, String> {
    let name = cursor.name().ok_or_else(|| cursor.expected("`NAME: TYPE` or `require CONDITION`"))?;
    if constraint::KEYWORDS.contains(&name.to_lowercase().as_str()) {
        return Err(format!("`{name}` is a word of conditions, and cannot name a parameter"));
    }
    cursor.expect(":")?;
    let kind = kind(cursor, 0)?;
    if !cursor.rest().is_empty() {
        return Err(cursor.expected("the end of the line"));
    }
    Ok(Parameter { name: name.into(), kind })
}

fn kind(cursor: &mut Cursor, depth: usize) -> Result<Kind, String> {
    let word = cursor.name().ok_or_else(|| cursor.expected("a type, such as int, float or choice"))?;
    match word.to_lowercase().as_str() {
        "float" => floats(cursor),
        "bool" => Ok(Kind::Choice(vec![Value::Bool(false), Value::Bool(true)])),
        "choice" => choices(cursor),
        "string" => {
            let (least, most) = lengths(cursor)?;
            let letters = if cursor.eat("of") { cursor.quoted()? } else { Some("a-zA-Z0-9".into()) };
            let letters = letters.ok_or_else(|| cursor.expected("characters in quotes, such as \"a-z_\""))?;
            Ok(Kind::Sequence { least, most, item: Box::new(alphabet(&letters)?), joined: true })
        }
        "list" if depth == DEEPEST_LIST => Err(format!("lists nest at most {DEEPEST_LIST} deep")),
        "list" => {
            let (least, most) = lengths(cursor)?;
            cursor.expect("of")?;
            let item = Box::new(kind(cursor, depth + 1)?);
            // The count of the whole input does not see the item of a list that is always empty.
            if item.axes() > MOST_AXES {
                return Err(too_large());
            }
            Ok(Kind::Sequence { least, most, item, joined: false })
        }
        name if TYPES.contains(&name) => integers(cursor, name),
        _ => Err(match nearest_name(word, TYPES) {
            Some(near) => format!("there is no type `{word}`; did you mean `{near}`?"),
            None => format!("there is no type `{word}`; the types are {}", TYPES.join(", ")),
        }),
    }
}

/// `LOW .. HIGH`, or one number for both.
fn range<T: PartialOrd + Copy>(
    cursor: &mut Cursor,
    what: &str,
    read: impl Fn(&str) -> Option<T>,
) -> Result<(T, T), String> {
    let bound = |cursor: &mut Cursor| {
        let text = cursor.number().ok_or_else(|| cursor.expected(what))?;
        read(&text).ok_or(format!("expected {what}, found `{text}`"))
    };
    let low = bound(cursor)?;
    let high = if cursor.eat("..=") || cursor.eat("..") { bound(cursor)? } else { low };
    if low <= high { Ok((low, high)) } else { Err("the range is empty: put the lower end first".into()) }
}

fn lengths(cursor: &mut Cursor) -> Result<(usize, usize), String> {
    range(cursor, "a length", |text| text.parse().ok())
}

fn integers(cursor: &mut Cursor, name: &str) -> Result<Kind, String> {
    let bits: u32 = name[1..].parse().unwrap_or(64);
    let least = if name.starts_with('u') { 0 } else { -1i128 << (bits - 1) };
    let most = least + (1 << bits) - 1;
    let (low, high) =
        if cursor.rest().is_empty() { (least, most) } else { range(cursor, "an integer", integer)? };
    if (low >= least && high <= most) || (name == "int" && low >= 0 && high <= u64::MAX.into()) {
        Ok(Kind::Int { low, high })
    } else {
        Err(format!("the range does not fit in {}", if name == "int" { "64 bits" } else { name }))
    }
}

fn floats(cursor: &mut Cursor) -> Result<Kind, String> {
    let log_first = cursor.eat("log");
    let (low, high) =
        range(cursor, "a finite number", |text| text.parse().ok().filter(|x: &f64| x.is_finite()))?;
    let log = log_first || cursor.eat("log");
    if log && low <= 0.0 && high >= 0.0 {
        return Err("a log range cannot include 0".into());
    }
    Ok(Kind::Float { low, high, log })
}

fn choices(cursor: &mut Cursor) -> Result<Kind, String> {
    let (mut options, mut texts, mut are_versions) = (Vec::new(), HashSet::new(), false);
    loop {
        let option = match cursor.quoted()? {
            Some(text) => Value::Text(text),
            None => match cursor.bare_item() {
                "" => return Err(cursor.expected("a choice")),
                // Only what prints back as typed is a number: 1.10 and 007 may well be names.
                text => [
                    text.parse().ok().map(Value::Int),
                    Kind::UNIT.read(text),
                    text.parse().ok().map(Value::Bool),
                ]
                .into_iter()
                .flatten()
                .find(|value| value.to_string() == text)
                .unwrap_or_else(|| {
                    are_versions |= text.chars().all(|it| it.is_ascii_digit() || it == '.');
                    Value::Text(text.into())
                }),
            },
        };
        if !texts.insert(option.to_string()) {
            return Err(format!("the choice `{option}` is there twice"));
        }
        options.push(option);
        if !cursor.eat(",") || cursor.rest().is_empty() {
            break;
        }
    }
    if are_versions {
        options.iter_mut().for_each(|option| *option = Value::Text(option.to_string()));
    }
    match &options[..] {
        [Value::Text(only)] if only.contains([' ', '\t', ';', '|']) => {
            Err("put commas between the choices".into())
        }
        _ => Ok(Kind::Choice(options)),
    }
}

/// Characters and ranges such as `a-z`; a `-` at either end is itself.
fn alphabet(text: &str) -> Result<Kind, String> {
    let letters: Vec<char> = text.chars().collect();
    let (mut rest, mut all) = (&letters[..], Vec::new());
    while let Some(&first) = rest.first() {
        let (last, length) = if let [_, '-', last, ..] = *rest { (last, 3) } else { (first, 1) };
        if last < first {
            return Err(format!("the range `{first}-{last}` runs backwards"));
        }
        all.extend(first..=last);
        if all.len() > char::MAX as usize {
            return Err("the ranges of characters overlap; name each once".into());
        }
        rest = &rest[length..];
    }
    let mut seen = HashSet::new();
    all.retain(|&letter| seen.insert(letter));
    if all.is_empty() {
        return Err("a string needs at least one character to be made of".into());
    }
    Ok(Kind::Choice(all.into_iter().map(|letter| Value::Text(letter.into())).collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn beside_a_version_every_choice_is_text() {
        let texts = ["3.9", "3.10"].map(|text| Value::Text(text.into()));
        assert!(
            matches!(choices(&mut Cursor::new("3.9, 3.10")), Ok(Kind::Choice(options)) if options == texts)
        );
    }

    #[test]
    fn errors_give_line_and_cause() {
        for (text, message) in [
            ("", "s:1: there is no parameter"),
            ("# note\n\nx: flaot 0..1", "s:3: there is no type `flaot`; did you mean `float`?"),
            ("x: int 5..1", "s:1: the range is empty"),
            ("x: int 0..1.5", "s:1: expected an integer, found `1.5`"),
            ("x: int -1..0xffffffffffffffff", "s:1: the range does not fit in 64 bits"),
            ("x: u8 0..256", "s:1: the range does not fit in u8"),
            ("x: float 0..1 log", "s:1: a log range cannot include 0"),
            ("x: float 0..1e999", "s:1: expected a finite number"),
            ("x: float 0,5..1", "s:1: expected the end of the line, found `,5..1`"),
            ("x: bool\r\nx: bool", "s:2: `x` is declared twice"),
            ("x: choice a b", "s:1: put commas"),
            ("x: choice a, \"b", "s:1: the quote is not closed"),
            ("x: list 9999 of string 9999", "s:1: an input can hold at most"),
            ("x: list 0 of string 0..99999999999", "s:1: an input can hold at most"),
            ("speed: int\nrequire sped > 1", "s:2: there is no parameter `sped`; did you mean `speed`?"),
        ] {
            let error = parse("s", text).err().expect(text);
            assert!(error.starts_with(message), "{text}: {error}");
        }
    }

    #[test]
    fn spacing_case_and_comments_change_nothing() {
        let clean = parse("s", "x: float 1e-3 .. 10 log\nc: choice C#, 1.10, 2, very slow").unwrap();
        let typed =
            parse("s", " x :FLOAT 1E-3..1_0\tLOG # gain\r\n\r\nc:Choice C#,1.10 ,2,'very slow', # all\r\n");
        assert_eq!(clean.parameters, typed.unwrap().parameters);
        let text = |text: &str| Value::Text(text.into());
        assert_eq!(
            clean.parameters[1].kind,
            Kind::Choice(vec![text("C#"), text("1.10"), text("2"), text("very slow")])
        );
    }

    #[test]
    fn damaged_specs_never_panic() {
        let whole: Vec<char> = "a: i8 -3..0x7\né: list 0..2 of string 1..2 of \"a-é\"\nc: choice 'x', 2\n\
            require if c in ('x', 2) then len(é) * -a % 2 >= 1e-3 or not sorted(é)"
            .chars()
            .collect();
        assert!(parse("s", &whole.iter().collect::<String>()).is_ok());
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..20_000 {
            let mut text = whole.clone();
            for _ in 0..2 {
                text[rng.usize(..whole.len())] = whole[rng.usize(..whole.len())];
            }
            if let Ok(domain) = parse("s", &text.into_iter().collect::<String>()) {
                let point: Vec<u64> = (0..domain.axes()).map(|_| rng.u64(..)).collect();
                domain.admits(&domain.decode(&point));
            }
        }
    }
}
