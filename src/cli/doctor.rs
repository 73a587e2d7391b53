//! `clstream doctor`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::chain::find_filter;
use crate::device::Device;
use crate::diagnose::doctor::{Finding, Verdict, check_filters, check_gstreamer, check_model};
use crate::error::usage;
use crate::filters::ALL;
use crate::harness::Coverage;
use crate::plan::Dialect;

const COVERAGES: [(&str, Coverage); 3] =
    [("quick", Coverage::Quick), ("small", Coverage::Small), ("full", Coverage::Full)];

#[derive(clap::Args)]
pub struct DoctorArgs {
    /// The filters to check; without any, all of them
    filters: Vec<String>,
    /// `gpu`, `cpu`, an index or part of a name [env: CLSTREAM_DEVICE]
    #[arg(long)]
    device: Option<String>,
    /// A few formats; every option on tiny frames, for simulators; or every format, size and option
    #[arg(long, default_value = "quick", value_parser = one_of(COVERAGES))]
    coverage: Coverage,
    /// The forms of the kernels to check, in place of the one that the device runs
    #[arg(long, value_delimiter = ',', value_parser = one_of(Dialect::ALL.map(|it| (it.name(), it))))]
    dialect: Vec<Dialect>,
    /// Check this ONNX or TFLite model on the device, and nothing else
    #[arg(long, value_name = "FILE", conflicts_with_all = ["filters", "coverage"])]
    model: Option<PathBuf>,
    /// A folder with the model's input_0.pb and output_N.pb, to compare with in place of the scalar reference
    #[arg(long, value_name = "FOLDER", requires = "model")]
    test_data: Option<PathBuf>,
}

fn one_of<T: Copy + Send + Sync + 'static>(
    choices: [(&'static str, T); 3],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.map(|(name, _)| name)).try_map(move |text| {
        choices.into_iter().find(|(name, _)| *name == text).map(|(_, value)| value).ok_or("unknown")
    })
}

pub fn run(arguments: DoctorArgs) -> Result<ExitCode> {
    let named = arguments.filters.iter().map(|name| find_filter(name, &ALL).map_err(usage));
    let named = named.collect::<Result<Vec<_>>>()?;
    let (failures, lacks) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let show = |Finding { subject, verdict }: Finding| {
        let (mark, detail) = match verdict {
            Verdict::Good(detail) => ("ok", detail),
            Verdict::Lacking(detail) => {
                lacks.fetch_add(1, Relaxed);
                ("lacking", detail)
            }
            Verdict::Broken(detail) => {
                failures.fetch_add(1, Relaxed);
                ("FAILED", detail)
            }
        };
        let separator = if detail.is_empty() { "" } else { ": " };
        print(&format!("{mark:9}{subject}{separator}{}", detail.replace('\n', "\n         ")));
    };

    if arguments.model.is_none() {
        check_gstreamer()?.into_iter().for_each(show);
        print("");
    }
    let device = Device::open(arguments.device.as_deref())?;
    let info = device.info();
    print(&format!(
        "{} on {} ({}). The first run compiles them, which takes a while.",
        if arguments.model.is_some() { "The model's kernels" } else { "Filters" },
        info.name,
        info.version
    ));
    let dialects =
        if arguments.dialect.is_empty() { vec![device.dialect()] } else { arguments.dialect };
    for dialect in &dialects {
        ensure!(
            device.dialects().contains(dialect),
            "{} cannot run the {dialect} dialect",
            info.name
        );
    }
    if let Some(model) = &arguments.model {
        check_model(&device, (model, arguments.test_data.as_deref()), &dialects, show)?;
    } else {
        let filters = if named.is_empty() { &ALL } else { &named };
        check_filters(&device, filters, &dialects, arguments.coverage, show);
    }

    let failures = failures.into_inner();
    ensure!(
        failures == 0,
        "{failures} of the checks failed. Try another --device, or a newer driver"
    );
    print(match lacks.into_inner() {
        0 => "\nAll checks passed.",
        _ => "\nNo check failed, but some jobs need what the `lacking` lines name.",
    });
    Ok(ExitCode::SUCCESS)
}

/// The exit status gives the verdict even when nobody is reading.
fn print(line: &str) {
    let _ = writeln!(std::io::stdout(), "{line}");
}
