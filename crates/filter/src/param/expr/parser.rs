//! A recursive-descent parser that turns an expression's text into postfix instructions.
//!
//! ```text
//! sum     = product { product that starts with "+" or "-" }
//! product = power { ("*" | "/") power }
//! power   = [sign] operand { "^" [sign] operand }
//! operand = [sign] (number | name | name "(" sum { "," sum } ")" | "(" sum ")")
//! ```

use super::functions::{CONSTANTS, FUNCTIONS};
use super::{Instruction, literal};
use crate::error::did_you_mean;

const MAX_NESTING: usize = 64;

type Parsed<T = ()> = Result<T, String>;

pub(super) fn parse(text: &str, variables: &[&'static str]) -> Parsed<Vec<Instruction>> {
    let mut parser = Parser { rest: text.trim(), variables, nesting: 0, instructions: Vec::new() };
    if parser.rest.is_empty() {
        return Err("the value is empty".to_owned());
    }
    parser.sum()?;
    if parser.rest.is_empty() {
        Ok(parser.instructions)
    } else {
        Err(parser.unexpected("an operator"))
    }
}

struct Parser<'a> {
    /// The text still to read. It never starts with white space.
    rest: &'a str,
    variables: &'a [&'static str],
    nesting: usize,
    instructions: Vec<Instruction>,
}

impl Parser<'_> {
    fn sum(&mut self) -> Parsed {
        self.product()?;
        while self.rest.starts_with(['+', '-']) {
            self.product()?;
            self.apply("add", 2, |x| x[0] + x[1]);
        }
        Ok(())
    }

    fn product(&mut self) -> Parsed {
        self.signed(Self::power)?;
        loop {
            let (name, operator): (_, fn(&[f64]) -> f64) = if self.eat('*') {
                ("multiply", |x| x[0] * x[1])
            } else if self.eat('/') {
                ("divide", |x| x[0] / x[1])
            } else {
                return Ok(());
            };
            self.signed(Self::power)?;
            self.apply(name, 2, operator);
        }
    }

    fn power(&mut self) -> Parsed {
        self.signed(Self::operand)?;
        while self.eat('^') {
            self.signed(Self::operand)?;
            self.apply("pow", 2, |x| x[0].powf(x[1]));
        }
        Ok(())
    }

    fn signed(&mut self, part: fn(&mut Self) -> Parsed) -> Parsed {
        let negative = literal::read(self.rest).is_none() && !self.eat('+') && self.eat('-');
        part(self)?;
        if negative {
            self.apply("negate", 1, |x| -x[0]);
        }
        Ok(())
    }

    fn operand(&mut self) -> Parsed {
        if let Some((value, rest)) = literal::read(self.rest) {
            self.rest = rest.trim_start();
            self.instructions.push(Instruction::Number(value));
            return Ok(());
        }
        if self.eat('(') {
            return self.parenthesised(false).map(drop);
        }
        let after = self.rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let name = &self.rest[..self.rest.len() - after.len()];
        if name.is_empty() {
            return Err(self.unexpected("a number"));
        }
        self.rest = after.trim_start();
        if self.eat('(') { self.call(name) } else { self.named_value(name) }
    }

    fn named_value(&mut self, name: &str) -> Parsed {
        if let Some(variable) = self.variables.iter().find(|known| **known == name) {
            self.instructions.push(Instruction::Variable(variable));
        } else if let Some((_, value)) = CONSTANTS.iter().find(|(known, _)| *known == name) {
            self.instructions.push(Instruction::Number(*value));
        } else {
            let known = self.variables.iter().copied().chain(CONSTANTS.map(|(name, _)| name));
            let hint = did_you_mean(name, known);
            return Err(format!("`{name:.40}` is not a number or a variable here.{hint}"));
        }
        Ok(())
    }

    fn call(&mut self, name: &str) -> Parsed {
        let Some((name, arity, apply)) = FUNCTIONS.iter().find(|(known, ..)| *known == name) else {
            let hint = did_you_mean(name, FUNCTIONS.iter().map(|(known, ..)| *known));
            return Err(format!("there is no function `{name:.40}`.{hint}"));
        };
        let count = self.parenthesised(true)?;
        if !arity.contains(&count) {
            let wanted = arity.clone().map(|n| n.to_string()).collect::<Vec<_>>().join(" or ");
            let plural = if *arity.end() == 1 { "" } else { "s" };
            return Err(format!("`{name}` takes {wanted} argument{plural}, not {count}"));
        }
        self.apply(name, count, *apply);
        Ok(())
    }

    /// Parses up to and including the closing `)`, and returns the number of values before it.
    /// Several values, separated by commas, are allowed only if `is_list` is set.
    fn parenthesised(&mut self, is_list: bool) -> Parsed<usize> {
        if self.nesting == MAX_NESTING {
            return Err(format!("the expression is past the limit of {MAX_NESTING} nested levels"));
        }
        self.nesting += 1;
        let mut count = 0;
        while count == 0 || (is_list && self.eat(',')) {
            self.sum()?;
            count += 1;
        }
        self.nesting -= 1;
        if self.eat(')') { Ok(count) } else { Err(self.unexpected("`)`")) }
    }

    fn eat(&mut self, symbol: char) -> bool {
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn apply(&mut self, name: &'static str, operands: usize, apply: fn(&[f64]) -> f64) {
        self.instructions.push(Instruction::Apply { operands, apply, name });
    }

    fn unexpected(&self, wanted: &str) -> String {
        match self.rest.chars().next() {
            None => format!("{wanted} is missing at the end"),
            Some(symbol @ ('<' | '>' | '=')) => {
                format!("there is no `{symbol}` operator: compare with lt, lte, gt, gte or eq")
            }
            Some('%') => "there is no `%` operator: use mod(x,y)".to_owned(),
            Some(_) => format!("expected {wanted} at `{:.20}`", self.rest),
        }
    }
}
