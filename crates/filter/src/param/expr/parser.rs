//! A recursive-descent parser that turns an expression's text into instructions.
//!
//! ```text
//! series  = sum { ";" sum }
//! sum     = product { product that starts with "+" or "-" }
//! product = power { ("*" | "/") power }
//! power   = [sign] operand { "^" [sign] operand }
//! operand = [sign] (number | name | name "(" series { "," series } ")" | "(" series ")")
//! ```
//!
//! `st` and `ld` are resolved here: a load is the instruction whose value was last stored.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::functions::{CONSTANTS, FUNCTIONS};
use super::{Instruction, OwnFunction, literal};
use crate::error::did_you_mean;

const MAX_NESTING: usize = 64;
const REGISTER_FUNCTIONS: [OwnFunction; 2] = [("st", 2), ("ld", 1)];
const RANDOM_FUNCTIONS: [OwnFunction; 3] = [("random", 1), ("randomi", 3), ("rand", 2)];

/// What a part of the text comes to: by default, the index of the instruction that gives its value.
type Parsed<T = usize> = Result<T, String>;

/// For each register, the instruction whose value it is certain to hold.
type Registers = [Option<usize>; 10];

pub(super) fn parse(
    text: &str,
    variables: &[&'static str],
    functions: &[OwnFunction],
) -> Parsed<(Vec<Instruction>, usize)> {
    let mut parser = Parser { text, rest: text.trim(), variables, functions, ..Parser::default() };
    if parser.rest.is_empty() {
        return Err("the value is empty".to_owned());
    }
    let result = parser.series()?;
    if parser.rest.is_empty() {
        Ok((parser.instructions, result))
    } else {
        Err(parser.unexpected("an operator"))
    }
}

#[derive(Default)]
struct Parser<'a> {
    text: &'a str,
    /// The text still to read. It never starts with white space.
    rest: &'a str,
    variables: &'a [&'static str],
    functions: &'a [OwnFunction],
    nesting: usize,
    registers: Registers,
    instructions: Vec<Instruction>,
}

impl Parser<'_> {
    fn series(&mut self) -> Parsed {
        let mut last = self.sum()?;
        while self.eat(';') {
            last = self.sum()?;
        }
        Ok(last)
    }

    fn sum(&mut self) -> Parsed {
        let mut sum = self.product()?;
        while self.rest.starts_with(['+', '-']) {
            let term = self.product()?;
            sum = self.apply("add", &[sum, term], |x| x[0] + x[1]);
        }
        Ok(sum)
    }

    fn product(&mut self) -> Parsed {
        let mut product = self.signed(Self::power)?;
        loop {
            let (name, operator): (_, fn(&[f64]) -> f64) = if self.eat('*') {
                ("multiply", |x| x[0] * x[1])
            } else if self.eat('/') {
                ("divide", |x| x[0] / x[1])
            } else {
                return Ok(product);
            };
            let factor = self.signed(Self::power)?;
            product = self.apply(name, &[product, factor], operator);
        }
    }

    fn power(&mut self) -> Parsed {
        let mut power = self.signed(Self::operand)?;
        while self.eat('^') {
            let exponent = self.signed(Self::operand)?;
            power = self.apply("pow", &[power, exponent], |x| x[0].powf(x[1]));
        }
        Ok(power)
    }

    fn signed(&mut self, part: fn(&mut Self) -> Parsed) -> Parsed {
        let negative = literal::read(self.rest).is_none() && !self.eat('+') && self.eat('-');
        let value = part(self)?;
        Ok(if negative { self.apply("negate", &[value], |x| -x[0]) } else { value })
    }

    fn operand(&mut self) -> Parsed {
        if let Some((value, rest)) = literal::read(self.rest) {
            self.rest = rest.trim_start();
            return Ok(self.push(Instruction::Number(value)));
        }
        if self.eat('(') {
            return self.parenthesised(Self::series);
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
            Ok(self.push(Instruction::Variable(variable)))
        } else if let Some((_, value)) = CONSTANTS.iter().find(|(known, _)| *known == name) {
            Ok(self.push(Instruction::Number(*value)))
        } else {
            let known = self.variables.iter().copied().chain(CONSTANTS.map(|(name, _)| name));
            let hint = did_you_mean(name, known);
            Err(format!("`{name:.40}` is not a number or a variable here.{hint}"))
        }
    }

    fn call(&mut self, name: &str) -> Parsed {
        let random = RANDOM_FUNCTIONS.iter().filter(|_| self.frame_number().is_some());
        let own = self.functions.iter().chain(&REGISTER_FUNCTIONS).chain(random);
        let known = (own.map(|&(name, count)| (name, count..=count, None))).chain(
            FUNCTIONS.iter().map(|(name, arity, apply)| (*name, arity.clone(), Some(*apply))),
        );
        let Some((name, arity, apply)) = known.clone().find(|(known, ..)| *known == name) else {
            let hint = did_you_mean(name, known.map(|(known, ..)| known));
            return Err(format!("there is no function `{name:.40}` here.{hint}"));
        };
        let is_branch = matches!(name, "if" | "ifnot");
        let (operands, registers) = self.parenthesised(|parser| parser.arguments(is_branch))?;
        if !arity.contains(&operands.len()) {
            let wanted = arity.clone().map(|n| n.to_string()).collect::<Vec<_>>().join(" or ");
            let (plural, count) = (if *arity.end() == 1 { "" } else { "s" }, operands.len());
            return Err(format!("`{name}` takes {wanted} argument{plural}, not {count}"));
        }
        if matches!(name, "st" | "ld") {
            return self.access_register(operands[0], operands.get(1).copied());
        }
        if let (Some(frame), "random" | "randomi" | "rand") = (self.frame_number(), name) {
            return Ok(self.random(frame, &operands));
        }
        if is_branch {
            let (taken, other) = (registers[1], *registers.get(2).unwrap_or(&registers[0]));
            self.registers = std::array::from_fn(|index| match (taken[index]?, other[index]?) {
                (a, b) if a == b => Some(a),
                (a, b) => {
                    let operands = vec![operands[0], a, b];
                    Some(self.push(Instruction::Apply { operands, apply, name }))
                }
            });
        }
        Ok(self.push(Instruction::Apply { operands, apply, name }))
    }

    fn frame_number(&self) -> Option<&'static str> {
        ["on", "n"].into_iter().find(|name| self.variables.contains(name))
    }

    /// A number between the last two operands, or else from 0 to 1. It follows from the frame's
    /// number, the text and its own place in that, so all the passes of a frame see the same one.
    fn random(&mut self, frame: &'static str, operands: &[usize]) -> usize {
        let mut place = DefaultHasher::new();
        (self.text, self.rest.len()).hash(&mut place);
        let place = Instruction::Number((place.finish() as u32).into());
        let seeds = [Instruction::Variable(frame), place].map(|it| self.push(it));
        let unit = self.apply("random", &seeds, |x| {
            fastrand::Rng::with_seed((x[1] as u64) << 32 | x[0] as u64).f64()
        });
        match *operands {
            [.., low, high] => {
                self.apply("lerp", &[low, high, unit], |x| x[0] + (x[1] - x[0]) * x[2])
            }
            _ => unit,
        }
    }

    /// Also returns the registers after each argument. With `is_branch`, all but the first start
    /// from the registers that the first leaves.
    fn arguments(&mut self, is_branch: bool) -> Parsed<(Vec<usize>, Vec<Registers>)> {
        let (mut operands, mut registers) = (Vec::new(), Vec::new());
        while operands.is_empty() || self.eat(',') {
            operands.push(self.series()?);
            registers.push(self.registers);
            if is_branch {
                self.registers = registers[0];
            }
        }
        Ok((operands, registers))
    }

    /// Stores `value`, if there is one, and loads the register.
    fn access_register(&mut self, number: usize, value: Option<usize>) -> Parsed {
        let Instruction::Number(number @ 0.0..=9.0) = self.instructions[number] else {
            return Err("the first argument of `st` and `ld` must be a digit".to_owned());
        };
        let register = &mut self.registers[number as usize];
        *register = value.or(*register);
        register.ok_or_else(|| {
            format!(
                "`ld({number})` needs an `st({number},...)` that always comes before it, since \
                 nothing is kept from one evaluation to the next"
            )
        })
    }

    /// Parses up to and including the closing `)`.
    fn parenthesised<T>(&mut self, contents: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == MAX_NESTING {
            return Err(format!("the expression is past the limit of {MAX_NESTING} nested levels"));
        }
        self.nesting += 1;
        let parsed = contents(self)?;
        self.nesting -= 1;
        if self.eat(')') { Ok(parsed) } else { Err(self.unexpected("`)`")) }
    }

    fn eat(&mut self, symbol: char) -> bool {
        self.rest.strip_prefix(symbol).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn apply(&mut self, name: &'static str, operands: &[usize], apply: fn(&[f64]) -> f64) -> usize {
        self.push(Instruction::Apply { operands: operands.to_vec(), apply: Some(apply), name })
    }

    fn push(&mut self, instruction: Instruction) -> usize {
        self.instructions.push(instruction);
        self.instructions.len() - 1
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
