//! The preview page. Every value from the job goes through [`cell`], and so stays text.

use std::sync::LazyLock;

use serde_json::Value;

/// Identifies this job. An open page that sees another value knows that the job has restarted.
static JOB: LazyLock<String> = LazyLock::new(|| jiff::Timestamp::now().to_string());

/// Fills the page with a [`Monitor`](crate::job::monitor::Monitor)'s status.
pub fn render(status: &Value) -> String {
    let list = |key: &str| status[key].as_array().into_iter().flatten();
    let whole = |value: &Value| value.as_f64().unwrap_or(0.0).round() as u64;
    let (mut rows, seconds) = (String::new(), whole(&status["seconds"]));
    let mut row = |name: &str, value: String, trouble: Option<&str>| {
        let trouble = trouble.map(|text| cell("strong", text)).unwrap_or_default();
        rows += &format!("{}<dd>{value} {trouble}</dd>\n", cell("dt", name));
    };
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    for input in list("inputs") {
        let trouble = (input["connected"] == false).then_some("not connected: the picture is old");
        row("Input", cell("code", &text(&input["input"])), trouble);
    }
    let chain = Some(text(&status["chain"])).filter(|chain| !chain.trim().is_empty());
    row("Chain", chain.map_or_else(|| "none".into(), |chain| cell("code", &chain)), None);
    row("Device", cell("span", &text(&status["device"])), None);
    let frames = |figures: &Value| {
        let (out, dropped) = (whole(&figures["frames_out"]), whole(&figures["frames_dropped"]));
        format!(
            "{out} frames, {dropped} dropped, delay {} ms",
            whole(&figures["delay_ms"]["recent"])
        )
    };
    let (hours, minutes) = (seconds / 3600, seconds / 60 % 60);
    let time = format!("{hours}:{minutes:02}:{:02}", seconds % 60);
    row(
        "Running",
        format!("{time}, {} fps on average; {}", whole(&status["fps"]), frames(status)),
        None,
    );
    for output in list("outputs") {
        let value = format!("{} {}", cell("code", &text(&output["output"])), frames(output));
        row("Output", value, output["error"].as_str());
    }
    include_str!("page.html").replace("JOB", &JOB).replace("<!-- rows -->", &rows)
}

fn cell(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>", gst::glib::markup_escape_text(text))
}
