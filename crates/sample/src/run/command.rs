//! The user's command, and how an input gets into it. No shell ever sees a value.

use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use casewright_files::nearest_name;

use crate::domain::{Domain, Kind, Value};

const SHELLS: [&str; 8] = ["sh", "bash", "dash", "zsh", "ksh", "fish", "csh", "tcsh"];
const SHELL_SIGNS: [&str; 11] = ["|", "||", "&", "&&", ";", "<", ">", ">>", "2>", "2>&1", "&>"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Channel {
    /// In place of each {NAME}; with none, all values follow the command
    Args,
    /// In the variables INPUT_NAME
    Env,
    /// As one line of JSON
    Stdin,
}

enum Piece {
    Literal(String),
    Parameter(usize),
}

pub struct Template {
    words: Vec<Vec<Piece>>,
    channel: Channel,
}

impl Template {
    pub fn new(text: &str, channel: Channel, domain: &Domain) -> Result<Self, String> {
        let texts = shlex::split(text).ok_or("--run: a quote is not closed")?;
        if texts.is_empty() {
            return Err("--run: the command is empty".into());
        }
        let bare: Vec<_> = text.split_whitespace().collect();
        if let Some(sign) =
            SHELL_SIGNS.iter().find(|&sign| texts.iter().any(|word| word == sign) && bare.contains(sign))
        {
            return Err(format!(
                "--run: `{sign}` needs a shell, and none is used; put the command in a script, or write \
                 sh -c '... \"$1\" ...' sh {{NAME}}"
            ));
        }
        let mut words = texts.iter().map(|word| pieces(word, domain)).collect::<Result<Vec<_>, _>>()?;
        let has_value = |word: &Vec<Piece>| word.iter().any(|piece| matches!(piece, Piece::Parameter(_)));
        let script = shell_script(&texts);
        if script.is_some_and(|at| has_value(&words[at])) {
            return Err(
                "--run: the shell would read values in its script as code; pass them after it, as in \
                        sh -c 'program \"$1\"' sh {NAME}"
                    .into(),
            );
        }
        if channel == Channel::Args && !words.iter().any(has_value) {
            // A shell takes the word after its script for $0.
            if script == Some(words.len() - 1) {
                words.push(vec![Piece::Literal("sh".into())]);
            }
            words.extend((0..domain.parameters.len()).map(|index| vec![Piece::Parameter(index)]));
        }
        Ok(Self { words, channel })
    }

    /// A list that is a whole word gives a word for each item.
    fn words(&self, input: &[Value]) -> Vec<String> {
        let text = |piece: &Piece| match piece {
            Piece::Literal(text) => text.clone(),
            Piece::Parameter(index) => input[*index].to_string(),
        };
        let expand = |word: &Vec<Piece>| match word[..] {
            [Piece::Parameter(index)] if matches!(input[index], Value::List(_)) => {
                Kind::items(&input[index]).iter().map(Value::to_string).collect()
            }
            _ => vec![word.iter().map(text).collect()],
        };
        self.words.iter().flat_map(expand).collect()
    }

    fn variables(&self, domain: &Domain, input: &[Value]) -> Vec<(String, String)> {
        let named = domain.names().zip(input).filter(|_| self.channel == Channel::Env);
        named.map(|(name, value)| (format!("INPUT_{name}"), value.to_string())).collect()
    }

    pub fn command(&self, domain: &Domain, input: &[Value]) -> std::io::Result<Command> {
        let mut words = self.words(input).into_iter();
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).envs(self.variables(domain, input)).stdin(Stdio::null());
        if self.channel == Channel::Stdin {
            // Unlike a pipe, a file cannot block us when the program does not read it.
            let mut file = tempfile::tempfile()?;
            writeln!(file, "{}", domain.json(input))?;
            file.rewind()?;
            command.stdin(file);
        }
        Ok(command)
    }

    /// The same run, as a line to paste into a shell.
    pub fn shell_line(&self, domain: &Domain, input: &[Value]) -> String {
        let quote = |word: &str| shlex::try_quote(word).map_or_else(|_| word.into(), String::from);
        let mut line = Vec::new();
        match self.channel {
            Channel::Args => {}
            Channel::Env => line.push("env".into()),
            Channel::Stdin => line.push(format!("printf '%s\\n' {} |", quote(&domain.json(input)))),
        }
        line.extend(
            self.variables(domain, input).iter().map(|(name, value)| format!("{name}={}", quote(value))),
        );
        line.extend(self.words(input).iter().map(|word| quote(word)));
        line.join(" ")
    }
}

/// Which word, if any, a shell is told to run with `-c`.
fn shell_script(words: &[String]) -> Option<usize> {
    let is_shell = |word: &String| {
        Path::new(word).file_name().is_some_and(|name| SHELLS.iter().any(|shell| name == *shell))
    };
    let mut told = false;
    for at in words.iter().position(is_shell)? + 1..words.len() {
        let names_an_option = words[at - 1].starts_with(['-', '+']) && words[at - 1].ends_with(['o', 'O']);
        match words[at].strip_prefix(['-', '+']) {
            Some(letters) => told |= letters.contains('c') && !letters.starts_with('-'),
            None if names_an_option => {}
            None => return told.then_some(at),
        }
    }
    None
}

/// Only `{word}` is special. `{{word}}` stands for it literally, and `${word}` is left alone.
fn pieces(word: &str, domain: &Domain) -> Result<Vec<Piece>, String> {
    let (mut pieces, mut literal, mut rest) = (Vec::new(), String::new(), word);
    while let Some((before, after)) = rest.split_once('{') {
        literal += before;
        let (name, tail) =
            after.split_at(after.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(after.len()));
        let closed = tail
            .strip_prefix('}')
            .filter(|_| name.starts_with(|c: char| !c.is_numeric()) && !literal.ends_with('$'));
        let Some(tail) = closed else {
            literal.push('{');
            rest = after;
            continue;
        };
        rest = tail;
        if let Some(tail) = tail.strip_prefix('}').filter(|_| literal.ends_with('{')) {
            literal += &format!("{name}}}");
            rest = tail;
            continue;
        }
        let index = domain.names().position(|known| known == name).ok_or_else(|| {
            let hint = nearest_name(name, domain.names()).map(|near| format!("did you mean {{{near}}}? "));
            format!(
                "--run: there is no parameter `{name}`; {}write {{{{{name}}}}} for the braces themselves",
                hint.unwrap_or_default()
            )
        })?;
        if !literal.is_empty() {
            pieces.push(Piece::Literal(std::mem::take(&mut literal)));
        }
        pieces.push(Piece::Parameter(index));
    }
    if !(literal.is_empty() && rest.is_empty()) {
        pieces.push(Piece::Literal(literal + rest));
    }
    Ok(pieces)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Result<String, String> {
        let domain = crate::domain::spec::parse("s", "name: string 0..9\nl: list 0..2 of u8").unwrap();
        let input = [Value::Text("a; {l}".into()), Value::List(vec![Value::Int(1), Value::Int(2)])];
        Ok(Template::new(text, Channel::Args, &domain)?.words(&input).join("|"))
    }

    #[test]
    fn values_fill_their_places() {
        assert_eq!(words("p").unwrap(), "p|a; {l}|1|2");
        assert_eq!(
            words("p -n={name} '' {l} x{l} {{l}} ${l} {} {2}").unwrap(),
            "p|-n=a; {l}||1|2|x[1,2]|{l}|${l}|{}|{2}"
        );
        assert_eq!(words("sh -c 'p \"$1\" | q'").unwrap(), "sh|-c|p \"$1\" | q|sh|a; {l}|1|2");
        assert_eq!(words("sh p.sh -c {name}").unwrap(), "sh|p.sh|-c|a; {l}");
    }

    #[test]
    fn slips_are_refused() {
        for (text, cause) in [
            ("p {nmae}", "did you mean {name}?"),
            ("p {name} | q", "needs a shell"),
            ("nice /bin/bash -o pipefail -ec 'p {name}'", "as code"),
            ("p 'a", "quote"),
        ] {
            assert!(words(text).unwrap_err().contains(cause), "{text}");
        }
    }
}
