//! The whole text of a pass's program, for reading it or for another compiler.

use anyhow::Result;

use crate::device::Device;
use crate::error::usage;
use crate::plan::{Action, Plan};

/// The program of each pass whose name contains `wanted`, under a comment with that name. A program
/// that several passes share comes once.
pub fn text(device: &Device, plan: &Plan, wanted: &str) -> Result<String> {
    let (mut names, mut programs) = (Vec::new(), Vec::new());
    let mut text = String::new();
    for step in plan.lowered(device.dialect().schedule()).steps() {
        let Action::Pass(pass) = &step.action else { continue };
        let name = step.label();
        if name.contains(wanted) {
            let program = device.program_text(pass)?;
            if !programs.contains(&program) {
                text += &format!("// ==== {name:?} ====\n{program}");
                programs.push(program);
            }
        }
        if !names.contains(&name) {
            names.push(name);
        }
    }
    match (text.is_empty(), names.join("`, `")) {
        (false, _) => Ok(text),
        (true, none) if none.is_empty() => Err(usage("this chain runs none of our kernels")),
        (true, names) => {
            Err(usage(format!("no pass is named `{wanted}`. The passes are `{names}`.")))
        }
    }
}
