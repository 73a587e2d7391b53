//! Arithmetic expressions in FFmpeg's syntax.

mod functions;
mod literal;
mod parser;
#[cfg(test)]
mod tests;

use std::fmt::{self, Write};
use std::sync::Arc;

/// A checked expression, ready to evaluate. It prints as it was written.
#[derive(Clone)]
pub struct Expr {
    text: Arc<str>,
    instructions: Arc<[Instruction]>,
    /// The instruction that gives the expression's value.
    result: usize,
}

/// The name of a function that a filter supplies itself, and its number of arguments.
pub type OwnFunction = (&'static str, usize);

/// An expression is a flat list, so that neither evaluating nor dropping it recurses.
enum Instruction {
    Number(f64),
    Variable(&'static str),
    Apply {
        /// The indices of earlier instructions.
        operands: Vec<usize>,
        /// `None` for an [`OwnFunction`].
        apply: Option<fn(&[f64]) -> f64>,
        name: &'static str,
    },
}

impl Expr {
    /// Parses `text`, which may use `variables`. An error gives only the reason, without the
    /// option's name.
    pub fn parse(text: &str, variables: &[&'static str]) -> Result<Self, String> {
        Self::parse_with(text, variables, &[])
    }

    /// As [`parse`](Self::parse), for text that may also call `functions`.
    pub fn parse_with(
        text: &str,
        variables: &[&'static str],
        functions: &[OwnFunction],
    ) -> Result<Self, String> {
        let (instructions, result) = parser::parse(text, variables, functions)?;
        Ok(Self { text: text.into(), instructions: instructions.into(), result })
    }

    /// Evaluates the expression. A variable that is missing from `values` is NaN.
    pub fn eval(&self, values: &[(&str, f64)]) -> f64 {
        self.eval_with(values, |_, _| f64::NAN)
    }

    /// As [`eval`](Self::eval). `call` gets the name and the arguments of each [`OwnFunction`], in
    /// both branches of an `if`.
    pub fn eval_with(
        &self,
        values: &[(&str, f64)],
        mut call: impl FnMut(&str, &[f64]) -> f64,
    ) -> f64 {
        let (mut results, mut arguments) =
            (Vec::with_capacity(self.instructions.len()), Vec::new());
        for instruction in self.instructions.iter() {
            results.push(match instruction {
                Instruction::Number(value) => *value,
                Instruction::Variable(name) => {
                    values.iter().find(|(known, _)| known == name).map_or(f64::NAN, |pair| pair.1)
                }
                Instruction::Apply { operands, apply, name } => {
                    arguments.clear();
                    arguments.extend(operands.iter().map(|&index| results[index]));
                    apply.map_or_else(|| call(name, &arguments), |apply| apply(&arguments))
                }
            });
        }
        results[self.result]
    }

    /// Returns one line of OpenCL C that declares the `vfloat` called `variable`, with the
    /// expression's value. It is made only of numbers and of names that we declare: a variable is
    /// `var_NAME`, and a function of two arguments `expr_NAME2`, as in `expr.cl`.
    pub fn to_opencl(&self, variable: &str) -> String {
        let mut line = format!("vfloat {variable}; {{");
        for (index, instruction) in self.instructions.iter().enumerate() {
            let code = match instruction {
                Instruction::Number(value) => {
                    format!("(vfloat)(as_float({:#x}u))", (*value as f32).to_bits())
                }
                Instruction::Variable(name) => format!("var_{name}"),
                Instruction::Apply { operands, name, .. } => {
                    let arguments = Vec::from_iter(operands.iter().map(|it| format!("e{it}")));
                    format!("expr_{name}{}({})", operands.len(), arguments.join(", "))
                }
            };
            let _ = write!(line, " const vfloat e{index} = {code};");
        }
        format!("{line} {variable} = e{}; }}", self.result)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether each call of this [`OwnFunction`] has just these variables as its arguments.
    pub fn only_calls_with(&self, function: &str, variables: &[&str]) -> bool {
        let is_variable = |(&index, wanted): (&usize, &&str)| matches!(&self.instructions[index], Instruction::Variable(name) if name == wanted);
        self.instructions.iter().all(|instruction| match instruction {
            Instruction::Apply { operands, name, apply: None } if *name == function => {
                operands.iter().zip(variables).all(is_variable)
            }
            _ => true,
        })
    }

    /// Whether it uses the variable or the [`OwnFunction`] of this name.
    pub fn uses(&self, wanted: &str) -> bool {
        self.instructions.iter().any(|instruction| match *instruction {
            Instruction::Variable(name) | Instruction::Apply { name, apply: None, .. } => {
                name == wanted
            }
            _ => false,
        })
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}
