//! Random C programs whose functions take two bytes. They overflow and shift too far, but never fault.

use fastrand::Rng;

const PRELUDE: &str = "\
#include <string.h>
struct pair { int low; short high; unsigned flag : 3; };
static const short table[8] = {3, -7, 100, 0, 41, 41, 255, -128};
static int level;
static unsigned char history[4];
int shared;
static int clamp(int value, int most) { return value < 0 ? 0 : value > most ? most : value; }
static void exchange(int *p, int *q) { int old = *p; *p = *q; *q = old + 1; }
static struct pair split(int value) { struct pair made = {value & 15, value >> 4, value}; return made; }
static int digits(unsigned value) { return value < 10 ? 1 : 1 + digits(value / 10); }
static int twice(int value) { return value > 20 ? value : value * 2; }
static int (*const handlers[2])(int) = {twice, 0};
";
const TYPES: [&str; 7] =
    ["int", "unsigned", "signed char", "unsigned char", "short", "long", "unsigned long"];
const VARIABLES: [&str; 9] = ["x", "y", "u", "w", "level", "shared", "*p", "s.high", "s.flag"];
const CONSTANTS: [&str; 14] =
    ["0", "1", "2", "3", "5", "7", "16", "100", "127", "255", "-1", "-9", "2147483647", "0x80000000u"];

pub struct Writer {
    rng: Rng,
    labels: u32,
}

pub fn program(seed: u64, functions: usize) -> String {
    let mut writer = Writer { rng: Rng::with_seed(seed), labels: 0 };
    (0..functions).fold(PRELUDE.into(), |text, number| text + &writer.function(number))
}

impl Writer {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    fn function(&mut self, number: usize) -> String {
        let (first, second) = (self.block(2), self.block(2));
        format!(
            "static int inner{number}(int a, int b, int *p) {{
int x = a, y = b, cells[4] = {{0, 1, 2, 3}}; unsigned char u = 1; long w = -1; struct pair s = split(a);
{first}return x; }}
int outer{number}(unsigned char a, signed char b) {{
int x = a, y = b, cells[4] = {{0}}, *p = a & 1 ? &x : &cells[1]; unsigned char u = b; long w = 0;
struct pair s = {{0}};
if ({}) y = inner{number}({}, {}, {});
{second}return x + y; }}\n",
            self.condition(1),
            self.value(1),
            self.value(1),
            self.pick(&["p", "&y", "&shared"]),
        )
    }

    fn value(&mut self, depth: u32) -> String {
        let mut inner = || self.value(depth - 1);
        let [a, b] = if depth == 0 { Default::default() } else { [inner(), inner()] };
        match self.rng.u32(..if depth == 0 { 6 } else { 28 }) {
            0 | 1 => self.pick(&CONSTANTS).into(),
            2 => self.pick(&["a", "b"]).into(),
            3..6 => self.pick(&VARIABLES).into(),
            6..12 => format!("({a} {} {b})", self.pick(&["+", "-", "*", "&", "|", "^"])),
            12..14 => format!("({a} {} {})", self.pick(&["/", "%", ">>", "<<", "&"]), self.rng.u32(1..20)),
            14 => format!("({a} {} (({b} & 7) + 1))", self.pick(&["/", "%"])),
            15 => format!("({a} {} ({b} & 15))", self.pick(&["<<", ">>"])),
            16 => format!("({} << ((a + 20) & 63))", self.pick(&["a", "b"])),
            17..19 => format!("({})({a})", self.pick(&TYPES)),
            19 => format!("{}({a})", self.pick(&["-", "~", "!"])),
            20 => format!("({} ? {a} : {b})", self.condition(0)),
            21 => format!("table[{a} & 7]"),
            22 => format!("{}[{a} & 3]", self.pick(&["cells", "history"])),
            23 => format!("clamp({a}, {b})"),
            24 => format!("{}({a})", self.pick(&["digits", "twice", "handlers[0]", "__builtin_popcount"])),
            25 => format!("split({a}).{}", self.pick(&["low", "high", "flag"])),
            26 => format!("(int)((short)({a}) {} 2.5f)", self.pick(&["+", "*", "/"])),
            _ => format!("__builtin_{}({a} | 1)", self.pick(&["clz", "ctz", "bswap32"])),
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        let relation = self.pick(&["<", "<=", ">", ">=", "==", "!="]);
        match self.rng.u32(..if depth == 0 { 6 } else { 9 }) {
            0..3 => format!("{} {relation} {}", self.value(depth), self.pick(&CONSTANTS)),
            3 | 4 => format!("{} {relation} {}", self.value(depth), self.value(0)),
            5 => format!("{} + 0.5 {relation} 3", self.value(depth)),
            _ => format!(
                "({} {} {})",
                self.condition(depth - 1),
                self.pick(&["&&", "||"]),
                self.condition(depth)
            ),
        }
    }

    fn block(&mut self, depth: u32) -> String {
        (0..self.rng.u32(1..4)).map(|_| self.statement(depth) + "\n").collect()
    }

    fn statement(&mut self, depth: u32) -> String {
        self.labels += 1;
        let (label, value, test) = (self.labels, self.value(2), self.condition(1));
        let mut inner = || self.block(depth - 1);
        let [first, second] = if depth == 0 { Default::default() } else { [inner(), inner()] };
        match self.rng.u32(if depth == 0 { 0..10 } else { 4..20 }) {
            0..3 => {
                format!("{} = {value};", self.pick(&["x", "y", "u", "w", "shared", "*p", "s.high", "s.flag"]))
            }
            3 => format!("exchange({}, p);", self.pick(&["&x", "&y", "p", "&cells[2]"])),
            4 => format!("{}[x & 3] = {value} & 31;", self.pick(&["cells", "history"])),
            5 => self
                .pick(&["if (level < 6) level++;", "if (level > -2) level -= 2;", "level = a & 3;"])
                .into(),
            6 => self.pick(&["memset(cells, 1, 6);", "memcpy(p, &w, 2);", "((char *)&y)[1] = 3;"]).into(),
            7 => format!("if ({test}) return 1;"),
            8 | 9 => format!("if ({test}) x++;"),
            10..14 => format!("if ({test}) {{\n{first}}} else {{\n{second}}}"),
            14 | 15 => format!(
                "for (int i = 0; i < ({value} & 3); i++) {{\n{first}if (i > 1 && {test}) break; y += i; }}"
            ),
            16 => format!("{{ int n = 3; do {{\n{first}}} while (--n > 0 && {test}); if (n > 1) x = n; }}"),
            17 | 18 => format!(
                "switch ({value}) {{\ncase 0: case 7: {first}case 1: break;\ncase 300: x = 2;\ndefault: {second}}}"
            ),
            _ => format!(
                "{{ int n = 0; if ({test}) goto inside{label};\nagain{label}: {first}inside{label}: {second}\
                 if (++n < 3 && x > n) goto again{label}; }}"
            ),
        }
    }
}
