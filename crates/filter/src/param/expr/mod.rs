//! Arithmetic expressions in FFmpeg's syntax.

mod functions;
mod literal;
mod parser;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::Arc;

/// A checked expression, ready to evaluate. It prints as it was written.
#[derive(Clone)]
pub struct Expr {
    text: Arc<str>,
    instructions: Arc<[Instruction]>,
}

/// An expression is kept in postfix order, so that neither evaluating nor dropping it recurses.
enum Instruction {
    Number(f64),
    Variable(&'static str),
    /// Pops `operands` values from the stack, and pushes the result of `apply` on them.
    Apply {
        operands: usize,
        apply: fn(&[f64]) -> f64,
        /// The operation's name in `expr.cl`, between `expr_` and the number of operands.
        name: &'static str,
    },
}

impl Expr {
    /// Parses `text`, which may use `variables`. An error gives only the reason, without the
    /// option's name.
    pub fn parse(text: &str, variables: &[&'static str]) -> Result<Self, String> {
        Ok(Self { text: text.into(), instructions: parser::parse(text, variables)?.into() })
    }

    /// Evaluates the expression. A variable that is missing from `values` is NaN.
    pub fn eval(&self, values: &[(&str, f64)]) -> f64 {
        let mut stack = Vec::new();
        for instruction in self.instructions.iter() {
            let value = match *instruction {
                Instruction::Number(value) => value,
                Instruction::Variable(name) => {
                    values.iter().find(|(known, _)| *known == name).map_or(f64::NAN, |pair| pair.1)
                }
                Instruction::Apply { operands, apply, .. } => {
                    let first = stack.len() - operands;
                    let value = apply(&stack[first..]);
                    stack.truncate(first);
                    value
                }
            };
            stack.push(value);
        }
        stack[0]
    }

    /// Returns the expression in OpenCL C, for a kernel that includes `expr.cl`. It is made only of
    /// numbers and of names that we declare: each variable is a `vfloat` called `var_NAME`.
    pub fn to_opencl(&self) -> String {
        let mut stack = Vec::new();
        for instruction in self.instructions.iter() {
            let code = match *instruction {
                Instruction::Number(value) => {
                    format!("(vfloat)(as_float({:#x}u))", (value as f32).to_bits())
                }
                Instruction::Variable(name) => format!("var_{name}"),
                Instruction::Apply { operands, name, .. } => {
                    let arguments = stack.split_off(stack.len() - operands).join(", ");
                    format!("expr_{name}{operands}({arguments})")
                }
            };
            stack.push(code);
        }
        stack.concat()
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn uses(&self, variable: &str) -> bool {
        self.instructions.iter().any(
            |instruction| matches!(*instruction, Instruction::Variable(name) if name == variable),
        )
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
