//! The overall results of `psnr` and `ssim`, from their messages for each frame.

use std::collections::BTreeMap;

#[derive(Default)]
pub struct Scores(BTreeMap<String, Sums>);

#[derive(Default)]
struct Sums {
    frames: u32,
    peak: f64,
    /// Each component's name, and the sum of its values.
    values: Vec<(String, f64)>,
}

impl Scores {
    pub fn note(&mut self, message: &gst::StructureRef) {
        // The mean of the errors gives the overall PSNR; that of the decibels does not.
        let prefix = match message.name().as_str() {
            "psnr" => "mse_",
            "ssim" => "ssim_",
            _ => return,
        };
        let name =
            message.get::<String>("instance").unwrap_or_else(|_| message.name().to_uppercase());
        let sums = self.0.entry(name).or_default();
        (sums.frames, sums.peak) = (sums.frames + 1, message.get("peak").unwrap_or(0.0));
        for (name, value) in message
            .iter()
            .filter_map(|(key, it)| key.strip_prefix(prefix).zip(it.get::<f64>().ok()))
        {
            match sums.values.iter_mut().find(|(known, _)| known == name) {
                Some((_, sum)) => *sum += value,
                None => sums.values.push((name.into(), value)),
            }
        }
    }

    /// Such as `PSNR of 50 frames: y 34.120, u 40.310, v 41.002, avg 35.401`.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(name, Sums { frames, peak, values })| {
            let show = |(component, sum): &(String, f64)| match sum / f64::from(*frames) {
                error if *peak > 0.0 => {
                    format!("{component} {:.3}", 10.0 * (peak * peak / error).log10())
                }
                mean => format!("{component} {mean:.6}"),
            };
            format!(
                "{name} of {frames} frames: {}",
                Vec::from_iter(values.iter().map(show)).join(", ")
            )
        })
    }
}
