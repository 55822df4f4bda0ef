//! Parses a condition, and checks its types so that a slip is an error and not an empty domain.

use casewright_files::nearest_name;

use super::expression::{Expression, Function, Operator};
use super::tokens::{Cursor, integer};
use super::{Kind, Parameter, Value};

pub const KEYWORDS: [&str; 8] = ["and", "or", "not", "if", "then", "in", "true", "false"];
/// Limits that keep parsing and evaluating within the stack.
const DEEPEST: usize = 64;
const MOST_OPERATORS: usize = 1000;

#[rustfmt::skip]
const COMPARISONS: [(&str, Operator); 8] = [
    ("==", Operator::Equal), ("!=", Operator::Unequal), ("<>", Operator::Unequal), ("<=", Operator::AtMost),
    (">=", Operator::AtLeast), ("<", Operator::Less), (">", Operator::Greater), ("=", Operator::Equal),
];
#[rustfmt::skip]
const FUNCTIONS: [(&str, Function); 9] = [
    ("abs", Function::Abs), ("sqrt", Function::Sqrt), ("len", Function::Len), ("sum", Function::Sum),
    ("min", Function::Min), ("max", Function::Max), ("sorted", Function::Sorted),
    ("distinct", Function::Distinct), ("contains", Function::Contains),
];

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Truth,
    Number,
    Text,
    Numbers,
    List,
}

impl Type {
    fn of(kind: &Kind) -> Self {
        match kind {
            Kind::Choice(options) if options.iter().all(|option| matches!(option, Value::Bool(_))) => {
                Self::Truth
            }
            Kind::Choice(options) if options.iter().any(|option| option.number().is_none()) => Self::Text,
            Kind::Sequence { joined: true, .. } => Self::Text,
            Kind::Sequence { item, .. } if Self::of(item) == Self::Number => Self::Numbers,
            Kind::Sequence { .. } => Self::List,
            _ => Self::Number,
        }
    }

    fn name(self) -> &'static str {
        ["a condition", "a number", "text", "a list of numbers", "a list"][self as usize]
    }
}

fn has_text(kind: &Kind) -> bool {
    match kind {
        Kind::Choice(options) => options.iter().any(|option| matches!(option, Value::Text(_))),
        Kind::Sequence { item, .. } => has_text(item),
        Kind::Int { .. } | Kind::Float { .. } => false,
    }
}

type Typed = (Expression, Type);
type Parsed = Result<Typed, String>;

pub fn parse(text: &str, parameters: &[Parameter]) -> Result<Expression, String> {
    let mut parser = Parser { cursor: Cursor::new(text), parameters, depth: 0, operators: 0 };
    let condition = parser.whole()?;
    if !parser.cursor.rest().is_empty() {
        return Err(parser.cursor.expected("an operator or the end of the line"));
    }
    demand(condition, Type::Truth, "require")
}

fn demand((expression, found): Typed, wanted: Type, user: &str) -> Result<Expression, String> {
    if found == wanted {
        Ok(expression)
    } else {
        Err(format!("`{user}` needs {}, not {}", wanted.name(), found.name()))
    }
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    parameters: &'a [Parameter],
    depth: usize,
    operators: usize,
}

impl Parser<'_> {
    fn nested(&mut self, part: fn(&mut Self) -> Parsed) -> Parsed {
        self.depth += 1;
        let parsed = if self.depth > DEEPEST {
            Err(format!("a condition nests at most {DEEPEST} deep"))
        } else {
            part(self)
        };
        self.depth -= 1;
        parsed
    }

    fn join(
        &mut self,
        operator: Operator,
        left: Expression,
        right: Expression,
    ) -> Result<Expression, String> {
        self.operators += 1;
        if self.operators > MOST_OPERATORS {
            return Err(format!(
                "a condition has at most {MOST_OPERATORS} operators; split it into several lines"
            ));
        }
        Ok(Expression::Binary(operator, Box::new([left, right])))
    }

    /// Operands of one type, joined from the left.
    fn chain(
        &mut self,
        operators: &[(&str, Operator)],
        of: Type,
        operand: fn(&mut Self) -> Parsed,
    ) -> Parsed {
        let mut left = operand(self)?;
        while let Some(&(sign, operator)) = operators.iter().find(|(sign, _)| self.cursor.eat(sign)) {
            let right = demand(operand(self)?, of, sign)?;
            left = (self.join(operator, demand(left, of, sign)?, right)?, of);
        }
        Ok(left)
    }

    fn whole(&mut self) -> Parsed {
        if !self.cursor.eat("if") {
            return self.chain(&[("or", Operator::Or), ("||", Operator::Or)], Type::Truth, |parser| {
                parser.chain(&[("and", Operator::And), ("&&", Operator::And)], Type::Truth, Self::negation)
            });
        }
        let premise = demand(self.nested(Self::whole)?, Type::Truth, "if")?;
        self.cursor.expect("then")?;
        let consequence = demand(self.nested(Self::whole)?, Type::Truth, "then")?;
        Ok((self.join(Operator::Or, Expression::Not(Box::new(premise)), consequence)?, Type::Truth))
    }

    fn negation(&mut self) -> Parsed {
        if self.cursor.eat("not") || self.cursor.eat("!") {
            let inner = demand(self.nested(Self::negation)?, Type::Truth, "not")?;
            return Ok((Expression::Not(Box::new(inner)), Type::Truth));
        }
        let left = self.sum()?;
        if self.cursor.eat("not") {
            self.cursor.expect("in")?;
            return Ok((Expression::Not(Box::new(self.membership(&left)?)), Type::Truth));
        }
        if self.cursor.eat("in") {
            return Ok((self.membership(&left)?, Type::Truth));
        }
        self.comparisons(left)
    }

    fn membership(&mut self, left: &Typed) -> Result<Expression, String> {
        self.cursor.expect("(")?;
        self.arguments()?.iter().try_fold(Expression::Constant(Value::Bool(false)), |any, option| {
            let equal = self.compare(Operator::Equal, left, option)?;
            self.join(Operator::Or, any, equal)
        })
    }

    /// `a < b < c` means `a < b and b < c`.
    fn comparisons(&mut self, mut left: Typed) -> Parsed {
        let mut all = None;
        while let Some(&(_, operator)) = COMPARISONS.iter().find(|(sign, _)| self.cursor.eat(sign)) {
            let right = self.sum()?;
            let link = self.compare(operator, &left, &right)?;
            all = Some(match all {
                Some(earlier) => self.join(Operator::And, earlier, link)?,
                None => link,
            });
            left = right;
        }
        Ok(all.map_or(left, |all| (all, Type::Truth)))
    }

    fn compare(&mut self, operator: Operator, left: &Typed, right: &Typed) -> Result<Expression, String> {
        // Both sides are copied, so they count again.
        self.operators += left.0.operators() + right.0.operators();
        let is_equation = matches!(operator, Operator::Equal | Operator::Unequal);
        for (side, other) in [(left, right), (right, left)] {
            if let (&Expression::Parameter(index), Expression::Constant(value)) = (&side.0, &other.0)
                && let Parameter { name, kind: kind @ Kind::Choice(options) } = &self.parameters[index]
                && is_equation
            {
                let option = kind.read(&value.to_string()).filter(|option| options.contains(option));
                let option = option.ok_or(format!("`{value}` is not one of the choices of `{name}`"))?;
                let is = Expression::Is(index, option);
                return Ok(if operator == Operator::Equal { is } else { Expression::Not(Box::new(is)) });
            }
        }
        if left.1 != right.1 {
            return Err(format!("{} cannot be compared with {}", left.1.name(), right.1.name()));
        }
        // As names, 3.1 and 3.10 differ.
        let [left, right] =
            [left, right].map(|side| if is_equation { side.0.clone() } else { self.by_size(side.clone()) });
        self.join(operator, left, right)
    }

    /// Numbers that are kept as text would be put in the order of the alphabet, with 10.00 before 2.00.
    fn by_size(&self, operand: Typed) -> Expression {
        match operand {
            (Expression::Parameter(index), Type::Number | Type::Numbers)
                if has_text(&self.parameters[index].kind) =>
            {
                Expression::Magnitude(index)
            }
            (expression, _) => expression,
        }
    }

    fn sum(&mut self) -> Parsed {
        self.chain(&[("+", Operator::Add), ("-", Operator::Subtract)], Type::Number, |parser| {
            let operators = [("*", Operator::Multiply), ("/", Operator::Divide), ("%", Operator::Remainder)];
            parser.chain(&operators, Type::Number, Self::power)
        })
    }

    fn power(&mut self) -> Parsed {
        if self.cursor.eat("-") {
            let negated = match demand(self.nested(Self::power)?, Type::Number, "-")? {
                Expression::Constant(Value::Int(int)) => Expression::Constant(Value::Int(-int)),
                Expression::Constant(Value::Float(float)) => Expression::Constant(Value::Float(-float)),
                inner => self.join(Operator::Subtract, Expression::Constant(Value::Int(0)), inner)?,
            };
            return Ok((negated, Type::Number));
        }
        let base = self.atom()?;
        if !(self.cursor.eat("^") || self.cursor.eat("**")) {
            return Ok(base);
        }
        let exponent = demand(self.nested(Self::power)?, Type::Number, "^")?;
        Ok((self.join(Operator::Power, demand(base, Type::Number, "^")?, exponent)?, Type::Number))
    }

    fn atom(&mut self) -> Parsed {
        if self.cursor.eat("(") {
            let inner = self.nested(Self::whole)?;
            return self.cursor.expect(")").map(|()| inner);
        }
        if let Some(text) = self.cursor.number() {
            let value = integer(&text).map(Value::Int).or_else(|| Kind::UNIT.read(&text));
            return Ok((
                Expression::Constant(value.ok_or(format!("`{text}` is not a number"))?),
                Type::Number,
            ));
        }
        if let Some(text) = self.cursor.quoted()? {
            return Ok((Expression::Constant(Value::Text(text)), Type::Text));
        }
        let name =
            self.cursor.name().ok_or_else(|| self.cursor.expected("a parameter, a number or quoted text"))?;
        if let Ok(truth) = name.to_lowercase().parse() {
            return Ok((Expression::Constant(Value::Bool(truth)), Type::Truth));
        }
        if self.cursor.eat("(") {
            return self.call(name);
        }
        let index = self.parameters.iter().position(|parameter| parameter.name == name).ok_or_else(|| {
            match nearest_name(name, self.parameters.iter().map(|parameter| parameter.name.as_str())) {
                Some(near) => {
                    format!("there is no parameter `{name}`; did you mean `{near}`? Text goes in quotes")
                }
                None => format!("there is no parameter `{name}`; text goes in quotes"),
            }
        })?;
        Ok((Expression::Parameter(index), Type::of(&self.parameters[index].kind)))
    }

    /// After the opening bracket.
    fn arguments(&mut self) -> Result<Vec<Typed>, String> {
        let mut arguments = vec![self.nested(Self::whole)?];
        while self.cursor.eat(",") {
            arguments.push(self.nested(Self::whole)?);
        }
        self.cursor.expect(")").map(|()| arguments)
    }

    fn call(&mut self, name: &str) -> Parsed {
        use Function::{Abs, Contains, Distinct, Len, Max, Min, Sorted, Sqrt, Sum};
        use Type::{List, Number, Numbers, Text, Truth};
        let &(_, function) =
            FUNCTIONS.iter().find(|known| known.0.eq_ignore_ascii_case(name)).ok_or_else(|| {
                format!(
                    "there is no function `{name}`; the functions are {}",
                    FUNCTIONS.map(|known| known.0).join(", ")
                )
            })?;
        let arguments = self.arguments()?;
        let types: Vec<Type> = arguments.iter().map(|argument| argument.1).collect();
        let result = match (function, &types[..]) {
            (Abs | Sqrt, [Number]) | (Len, [Text | Numbers | List]) | (Sum | Min | Max, [Numbers]) => Number,
            (Min | Max, all) if all.iter().all(|&each| each == Number) => Number,
            (Sorted | Distinct, [Text | Numbers | List]) => Truth,
            (Contains, [Text | List, Text] | [Numbers, Number] | [List, Truth]) => Truth,
            _ => {
                let given: Vec<_> = types.iter().map(|each| each.name()).collect();
                return Err(format!("`{name}` cannot take {}", given.join(" and ")));
            }
        };
        let operand = |argument: Typed| match function {
            Abs | Min | Max | Sorted => self.by_size(argument),
            _ => argument.0,
        };
        Ok((Expression::Call(function, arguments.into_iter().map(operand).collect()), result))
    }
}

#[cfg(test)]
mod tests {
    use crate::domain::{Value, spec};

    fn holds(condition: &str) -> Result<bool, String> {
        let text = format!(
            "n: u64\nx: float 0..9\nc: choice fast, 2\nl: list 0..3 of i8\ns: string 0..5\nrequire {condition}"
        );
        let list = Value::List([1, 2, 2].map(Value::Int).into());
        let input = [
            Value::Int(u64::MAX.into()),
            Value::Float(2.5),
            Value::Text("fast".into()),
            list,
            Value::Text("abc".into()),
        ];
        Ok(spec::parse("s", &text)?.admits(&input))
    }

    #[test]
    fn conditions_mean_what_they_say() {
        for condition in [
            "n - 1 < n and n % 2 == 1 and n * n > n",
            "1 + 2 * 3 == 7 && -2^2 == -4 && 7 / 2 == 3.5 && 1-1 == 0 && -7 % 3 == 2",
            "2 < x <= 2.5",
            "c == \"fast\" and c != 2 and c in (2, 'fast') and x not in (1, 2)",
            "if c == 2 then x > 100",
            "len(l) == 3 and sum(l) == 5 and max(l) == 2 and min(x, 1) == 1 and sorted(l) and not distinct(l)",
            "contains(s, 'bc') and contains(l, 1.0) and len(s) == 3 and s < 'b'",
            "abs(-x) == sqrt(6.25)",
        ] {
            assert_eq!(holds(condition), Ok(true), "{condition}");
            assert_eq!(holds(&format!("not ({condition})")), Ok(false), "{condition}");
        }
        assert_eq!(holds("n % 0 == 0"), Ok(false));
    }

    #[test]
    fn numbers_that_are_kept_as_text_are_ordered_by_size_and_equal_by_name() {
        let choice = "choice 2.00, 2.0, 10.00";
        let parameters = format!("a: {choice}\nb: {choice}\nc: {choice}\nl: list 2 of {choice}");
        let [a, b, c] = ["2.00", "10.00", "2.0"].map(|text| Value::Text(text.into()));
        let input = [a.clone(), b.clone(), c, Value::List(vec![a, b])];
        for condition in ["a < b", "abs(a) < abs(b)", "max(a, b) == 10", "min(l) == 2", "sorted(l)", "a != c"]
        {
            let domain = spec::parse("s", &format!("{parameters}\nrequire {condition}")).unwrap();
            assert!(domain.admits(&input), "{condition}");
        }
    }

    #[test]
    fn slips_are_errors() {
        for (condition, cause) in [
            ("x + 1", "`require` needs a condition, not a number"),
            ("c == 'fsat'", "`fsat` is not one of the choices of `c`"),
            ("s > 1", "text cannot be compared with a number"),
            ("sum(s) > 1", "`sum` cannot take text"),
            (&"(".repeat(100_000), "nests at most"),
            (&"1 + ".repeat(100_000), "at most 1000 operators"),
        ] {
            assert!(holds(condition).unwrap_err().contains(cause), "{cause}");
        }
    }
}
