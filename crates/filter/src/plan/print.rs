//! Plans as text, a step a line.

use std::fmt;

use super::{Action, Plan, Pointwise, Port, Step};

impl Step {
    /// The step's name in messages and in `bench`, such as `erosion: stencil`.
    pub fn label(&self) -> String {
        let what = match &self.action {
            Action::Pass(pass) | Action::Pointwise(Pointwise { call: pass, .. }) => &pass.name,
            Action::Images(pass) => &pass.entry,
            Action::Stencil { .. } => "stencil",
            Action::ReadBack(_) => "read back",
        };
        format!("{}: {what}", self.owner)
    }
}

impl Plan {
    fn write_paces(&self, f: &mut fmt::Formatter<'_>, port: Port) -> fmt::Result {
        let Port::Pace(index) = port else { return Ok(()) };
        let pace = &self.paces[index];
        pace.sources.iter().try_for_each(|&source| self.write_paces(f, source))?;
        writeln!(f, "paced by {}", pace.owner)
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for section in &self.sections {
            self.write_paces(f, section.source)?;
            for step in &section.steps {
                let condition = step
                    .when
                    .map_or("", |when| if when.holds { " if enabled" } else { " if disabled" });
                writeln!(f, "{}{condition}", step.label())?;
            }
        }
        Ok(())
    }
}
