//! Checks that the host gives each kernel arguments of the types that it declares. OpenCL itself
//! compares only their sizes, so it would take an `int` for a `float`.

use anyhow::{Context, Result, ensure};

use crate::device::Device;
use crate::plan::{Action, Arg, Pass, Plan};

const SCALARS: [&str; 9] =
    ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float"];

pub fn check(device: &Device, plan: &Plan) -> Result<()> {
    for step in plan.lowered(device.dialect().schedule()).steps() {
        if let Action::Pass(pass) = &step.action {
            check_pass(device, pass).with_context(|| step.label())?;
        }
    }
    Ok(())
}

fn check_pass(device: &Device, pass: &Pass) -> Result<()> {
    let declared = device.parameter_types(pass)?;
    let given: Vec<String> = pass.args.iter().flat_map(Arg::parameter_types).collect();
    ensure!(
        declared.len() == given.len()
            && declared.iter().zip(&given).all(|(it, own)| accepts(it, own)),
        "the kernel takes ({}), but is given ({})",
        declared.join(", "),
        given.join(", ")
    );
    Ok(())
}

/// A kernel may read a table of scalars as vectors of them, or through a type of its own.
fn accepts(declared: &str, given: &str) -> bool {
    let (Some(declared), Some(given)) = (declared.strip_suffix('*'), given.strip_suffix('*'))
    else {
        return declared == given;
    };
    let scalar = declared.trim_end_matches(|letter: char| letter.is_ascii_digit());
    scalar == given || !SCALARS.contains(&scalar)
}
