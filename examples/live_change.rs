// Plays a test pattern through `clfilter`, and changes the chain while it runs.

use anyhow::{Context, Result, bail};
use gst::prelude::*;

const PIPELINE: &str = "videotestsrc num-buffers=30 ! video/x-raw,format=I420,width=320,height=180 \
    ! clfilter name=filter chain=erosion ! fakesink sync=true";

fn main() -> Result<()> {
    clstream::register()?;
    let pipeline = gst::parse::launch(PIPELINE)?;
    let filter = pipeline.downcast_ref::<gst::Bin>().and_then(|bin| bin.by_name("filter"));
    let filter = filter.context("the pipeline has no filter")?;
    let bus = pipeline.bus().context("the pipeline has no bus")?;

    // A failure to start is explained on the bus.
    let _ = pipeline.set_state(gst::State::Playing);
    for message in bus.iter_timed(gst::ClockTime::NONE) {
        match message.view() {
            gst::MessageView::AsyncDone(_) => {
                for chain in ["dilatoin", "dilation"] {
                    match filter.emit_by_name::<Option<String>>("change-chain", &[&chain]) {
                        Some(refusal) => println!("refused: {refusal}"),
                        None => println!("now running: {chain}"),
                    }
                }
            }
            gst::MessageView::Eos(_) => break,
            gst::MessageView::Error(error) => {
                pipeline.set_state(gst::State::Null)?;
                bail!(error.error());
            }
            _ => {}
        }
    }

    pipeline.set_state(gst::State::Null)?;
    let stats: gst::Structure = filter.property("stats");
    println!("{} frames on {}", stats.get::<u64>("frames-out")?, stats.get::<&str>("device")?);
    Ok(())
}
