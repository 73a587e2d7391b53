//! Filters that run a neural network.

mod background;
mod dnn;
mod faceblur;
mod fixtures;
mod thumbnail;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use pango::glib;

use super::Filter;
use crate::neural::Model;
use crate::param::{Args, Param};

pub static FILTERS: &[&Filter] = &[&background::BACKGROUND, &dnn::DNN, &faceblur::FACEBLUR];

const MODEL: Param<Option<PathBuf>> = Param::file("model", "An ONNX or TFLite file");

/// Returns what `prepare` makes of the filter's model. It is kept for later plans with the same `key`.
/// Without `model=`, the model is the installed one named `default`.
fn with_model<K, T>(
    args: &Args,
    default: Option<&'static str>,
    key: K,
    prepare: impl FnOnce(&Model) -> Result<T>,
) -> Result<Arc<T>>
where
    K: PartialEq + Send + Sync + 'static,
    T: Send + Sync + 'static,
{
    let model = match (args.read_file(&MODEL, |path| Model::read(path).map(Arc::new))?, default) {
        (Some(model), _) => model,
        (None, Some(name)) => {
            args.kept.get(name, (), |()| Model::read(&installed(name)?).map(Arc::new))?
        }
        (None, None) => return Err(MODEL.reject("name a file, as in `model=upscaler.onnx`.")),
    };
    let prepared =
        args.kept.get("network", (args.get(&MODEL), key), |_| prepare(&model).map(Arc::new));
    prepared.map_err(|error| MODEL.reject(error))
}

/// Looks in the user's data folder, and then in the system's.
fn installed(name: &str) -> Result<PathBuf> {
    let folders = [glib::user_data_dir()].into_iter().chain(glib::system_data_dirs());
    let paths = Vec::from_iter(folders.map(|folder| folder.join("clstream/models").join(name)));
    paths.iter().find(|path| path.exists()).cloned().with_context(|| {
        format!(
            "its model {} is not installed. Run `make models` in clstream's source folder, or name \
             a file with `model=`",
            paths[0].display()
        )
    })
}
