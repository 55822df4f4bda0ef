//! Reads lcov's tracefiles.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

/// What ran in one source file.
#[derive(Debug, Default)]
pub struct Lines {
    ran: BTreeMap<u32, bool>,
    /// By line, and then by the numbers of block and branch.
    branches: BTreeMap<u32, BTreeMap<(u64, u64, String), bool>>,
    /// The first line of each function, by name.
    starts: BTreeMap<String, u32>,
    /// llvm-cov lists a line's conditions from the left, true before false. gcc follows its own code.
    from_llvm: bool,
}

/// Fails with a line's number and its fault. Several records of one file add up.
pub fn read(text: &str) -> Result<BTreeMap<PathBuf, Lines>, (usize, String)> {
    let (mut files, mut current) = (BTreeMap::<PathBuf, Lines>::new(), None);
    // Of the usual writers, only llvm-cov names no test.
    let mut from_llvm = true;
    // Since lcov 2.2, a function's line is in one row and its names are in those that follow.
    let mut start = None;
    let text = text.replace("\r\n", "\n");
    for (at, row) in text.split(['\n', '\r']).map(str::trim).enumerate().filter(|(_, row)| !row.is_empty()) {
        let (tag, rest) = row.split_once(':').unwrap_or((row, ""));
        let fault = |cause: &str| (at + 1, format!("this is not an lcov tracefile: {cause}"));
        match &*tag.to_ascii_uppercase() {
            "TN" => from_llvm = false,
            "SF" => current = Some(PathBuf::from(rest)),
            "END_OF_RECORD" => current = None,
            "FNL" => start = rest.split(',').nth(1).and_then(|line| line.parse().ok()),
            tag @ ("FN" | "FNA") => {
                let line = if tag == "FN" {
                    rest.split(',').next().and_then(|line| line.parse().ok())
                } else {
                    start
                };
                // llvm-cov puts a static's file before its name.
                let name = rest.rsplit([',', ':', ';']).next().unwrap_or_default();
                if let Some((file, line)) = current.clone().zip(line) {
                    files.entry(file).or_default().starts.insert(name.into(), line);
                }
            }
            tag @ ("DA" | "BRDA") => {
                let file = current.clone().ok_or_else(|| fault("counts come before `SF:`"))?;
                let lines = files.entry(file).or_default();
                lines.from_llvm = from_llvm;
                lines.add(tag, rest).ok_or_else(|| fault(&format!("`{tag}:` needs a line and a count")))?;
            }
            _ if row.starts_with('#')
                || (row.contains(':') && tag.chars().all(|c| c.is_ascii_alphabetic())) => {}
            _ => return Err(fault("a row such as `DA:12,1` is expected")),
        }
    }
    files.retain(|_, lines| lines.has_branches() || !lines.ran.is_empty());
    if files.is_empty() { Err((1, "this tracefile has no counts".into())) } else { Ok(files) }
}

impl Lines {
    fn add(&mut self, tag: &str, fields: &str) -> Option<()> {
        let fields: Vec<&str> = fields.split(',').map(str::trim).collect();
        let line = fields[0].parse().ok()?;
        let is_positive =
            |count: &str| if count == "-" { Some(false) } else { Some(count.parse::<f64>().ok()? > 0.0) };
        match (tag, &fields[1..]) {
            ("DA", [count, ..]) => *self.ran.entry(line).or_default() |= is_positive(count)?,
            // Newer versions of lcov have words for a branch, with commas too.
            ("BRDA", [block, branch, words @ .., count]) => {
                let number = |text: &str| text.parse().unwrap_or(u64::MAX);
                let key = (number(block), number(branch), [*block, *branch, &words.concat()].join(","));
                *self.branches.entry(line).or_default().entry(key).or_default() |= is_positive(count)?;
            }
            _ => return None,
        }
        Some(())
    }

    pub fn has_branches(&self) -> bool {
        !self.branches.is_empty()
    }

    /// gcc leaves out the conditions that it computes without a jump, and moves others to nearby lines.
    pub fn lists_every_condition(&self) -> bool {
        self.from_llvm && self.has_branches()
    }

    pub fn branch_count(&self, line: u32) -> usize {
        self.branches.get(&line).map_or(0, BTreeMap::len)
    }

    pub fn lines_with_branches(&self) -> impl Iterator<Item = u32> {
        self.branches.keys().copied()
    }

    pub fn last_line(&self) -> Option<u32> {
        self.ran.keys().next_back().copied()
    }

    pub fn start_of(&self, function: &str) -> Option<u32> {
        self.starts.get(function).copied()
    }

    /// Whether the first of these lines that has code ran. From a function's head, whether it was entered.
    pub fn first_ran(&self, lines: Range<u32>) -> bool {
        self.ran.range(lines).next().is_some_and(|(_, &ran)| ran)
    }

    /// With every branch on them.
    pub fn all_ran(&self, lines: Range<u32>) -> bool {
        let mut branches = self.branches.range(lines.clone()).flat_map(|(_, branches)| branches.values());
        self.first_ran(lines.clone())
            && self.ran.range(lines).all(|(_, &ran)| ran)
            && branches.all(|&taken| taken)
    }

    /// Whether one of a line's `count` outcomes is sure to have been taken; nothing if the line has no branches.
    pub fn taken(&self, line: u32, position: Option<usize>, count: usize) -> Option<bool> {
        let taken: Vec<bool> = self.branches.get(&line)?.values().copied().collect();
        let own = position.filter(|_| self.from_llvm && taken.len() == count);
        Some(own.map_or(!taken.contains(&false), |at| taken[at]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HALF: &str = "SF:a.c\nDA:3,1\nBRDA:3,0,0,0\nBRDA:3,0,1,7\nend_of_record\n";

    fn outcomes(text: &str) -> [Option<bool>; 2] {
        let files = read(text).unwrap();
        [0, 1].map(|at| files[&PathBuf::from("a.c")].taken(3, Some(at), 2))
    }

    #[test]
    fn only_llvms_order_of_branches_is_trusted() {
        assert_eq!(outcomes(HALF), [Some(false), Some(true)]);
        assert_eq!(outcomes(&format!("TN:\n{HALF}")), [Some(false); 2]);
        assert_eq!(outcomes(&format!("TN:\n{HALF}\r\n\r\nsf:a.c\r\nbrda:3,0,0,1\r\n")), [Some(true); 2]);
    }

    #[test]
    fn a_function_s_start_is_read_in_every_dialect() {
        for rows in ["FN:2,f", "FN:2,a.c:f", "FN:2,9,f", "FNL:0,2,9\nFNA:0,1,f"] {
            let files = read(&format!("SF:a.c\n{rows}\nDA:2,1\n")).unwrap();
            assert_eq!(files[&PathBuf::from("a.c")].start_of("f"), Some(2), "{rows}");
        }
    }

    #[test]
    fn a_bad_row_is_named() {
        for bad in ["DA:x,1", "DA:3", "BRDA:3,0", "int main() {"] {
            assert_eq!(read(&format!("SF:a.c\n\n{bad}\n")).unwrap_err().0, 3, "{bad}");
        }
    }
}
