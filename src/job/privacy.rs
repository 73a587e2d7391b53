//! Keeping URLs' secrets out of GStreamer's own log, which users paste into bug reports.

use std::io::Write;

use crate::job::{Input, Job, Output, faults};

/// Takes over the log on standard error, if the job has a URL.
pub fn censor_log(job: &Job) {
    let outputs = job.outputs().filter_map(Output::url);
    let inputs = job
        .inputs
        .iter()
        .filter_map(|it| if let Input::Network(url) = it { Some(url) } else { None });
    let urls: Vec<_> = outputs.chain(inputs).collect();
    if urls.is_empty() || std::env::var_os("GST_DEBUG_FILE").is_some() {
        return;
    }
    let secrets: Vec<_> = urls.into_iter().flat_map(secrets_of).collect();
    let started = std::time::Instant::now();
    gst::log::remove_default_log_function();
    gst::log::add_log_function(move |category, level, file, _, line, object, message| {
        let Some(text) = message.get() else { return };
        let hide = |text: String, secret: &String| text.replace(secret, "***");
        let text = secrets.iter().fold(faults::without_secrets(&text), hide);
        let object = object.map(|object| format!("<{object}>")).unwrap_or_default();
        let (time, category) = (started.elapsed().as_secs_f64(), category.name());
        let _ = writeln!(
            std::io::stderr(),
            "{time:.6} {level} {category} {file}:{line}:{object} {text}"
        );
    });
}

/// What elements log apart from their URL, as written and with its escapes undone.
fn secrets_of(url: &url::Url) -> Vec<String> {
    let key = url.path().rsplit('/').next().filter(|_| url.scheme().starts_with("rtmp"));
    let options = url.query().unwrap_or_default().split('&').filter_map(|it| it.split_once('='));
    let options = options.filter(|(name, _)| ["passphrase", "streamid"].contains(name));
    let written = url.password().into_iter().chain(key).chain(options.map(|(_, value)| value));
    let spellings = |secret: &str| {
        let plain = gst::glib::uri_unescape_string(secret, None::<&str>);
        [Some(secret.to_owned()), plain.map(String::from)]
    };
    written.filter(|secret| !secret.is_empty()).flat_map(spellings).flatten().collect()
}
