//! The man pages and shell completions, made from the commands' own definitions.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;

pub fn run(folder: &Path) -> Result<ExitCode> {
    write(folder).with_context(|| format!("cannot write to {}", folder.display()))?;
    Ok(ExitCode::SUCCESS)
}

fn write(folder: &Path) -> std::io::Result<()> {
    let cli = Cli::command();
    // The command is rebuilt without its hidden subcommands, which completions would otherwise
    // offer.
    let shown = cli.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut command = clap::Command::new("clstream")
        .about(cli.get_about().cloned().unwrap_or_default())
        .version(env!("CARGO_PKG_VERSION"))
        .subcommands(shown);
    std::fs::create_dir_all(folder)?;
    clap_mangen::generate_to(command.clone(), folder)?;
    for shell in [Shell::Bash, Shell::Fish, Shell::Zsh] {
        clap_complete::generate_to(shell, &mut command, "clstream", folder)?;
    }
    Ok(())
}
