//! Plans as text, a step a line.

use std::fmt;

use super::{Action, Pace, Plan, Step};

impl Step {
    /// The step's name in messages and in `bench`, such as `erosion: stencil`.
    pub fn label(&self) -> String {
        let what = match &self.action {
            Action::Pass(pass) => &pass.entry,
            Action::Images(pass) => &pass.entry,
            Action::Stencil { .. } => "stencil",
            Action::Copy { .. } => "driver copy",
            Action::ReadBack(_) => "read back",
        };
        format!("{}: {what}", self.owner)
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for section in &self.sections {
            match section.pace {
                Pace::Each => {}
                Pace::Rate(rule) => writeln!(f, "at {} fps", rule.rate)?,
                Pace::Window(_) => writeln!(f, "after the next frame")?,
            }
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
