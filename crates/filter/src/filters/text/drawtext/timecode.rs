//! SMPTE timecodes.

use anyhow::{Context, Result, ensure};

pub struct Timecode {
    /// The first frame's number, counted from `00:00:00:00`.
    start: i64,
    /// The frame rate, rounded.
    rate: i64,
    /// How many numbers are skipped at the start of each minute but every tenth.
    dropped: i64,
    wraps: bool,
}

impl Timecode {
    /// A `;` or a `.` before the frames of `text` means drop-frame. If it `wraps`, it does at 24 hours.
    pub fn parse(text: &str, rate: f64, wraps: bool) -> Result<Self> {
        let fields: Option<Vec<u16>> =
            text.split([':', ';', '.']).map(|it| it.parse().ok()).collect();
        let fields = fields.and_then(|it| <[u16; 4]>::try_from(it).ok());
        let [hours, minutes, seconds, frames] = fields
            .context("write it as 'HH\\:MM\\:SS\\:FF', with `;` before FF for drop-frame")?
            .map(i64::from);
        let (rate, drops) = ((rate.round() as i64).max(1), text.contains([';', '.']));
        ensure!(
            !drops || rate % 30 == 0,
            "drop-frame needs a rate of 30000/1001, or a multiple of that"
        );
        let (dropped, minutes) = (if drops { rate / 15 } else { 0 }, hours * 60 + minutes);
        let start = (minutes * 60 + seconds) * rate + frames - dropped * (minutes - minutes / 10);
        Ok(Self { start, rate, dropped, wraps })
    }

    pub fn at(&self, frame: u64) -> String {
        let Self { rate, dropped, .. } = *self;
        let frame = self.start + frame as i64;
        let (short_minute, ten_minutes) = (60 * rate - dropped, 600 * rate - 9 * dropped);
        let short_minutes =
            frame / ten_minutes * 9 + (frame % ten_minutes - dropped) / short_minute;
        let number = frame + dropped * short_minutes;
        let (seconds, frames, digits) =
            (number / rate, number % rate, (rate - 1).max(10).ilog10() as usize + 1);
        let hours = if self.wraps { seconds / 3600 % 24 } else { seconds / 3600 };
        let separator = if dropped > 0 { ';' } else { ':' };
        format!(
            "{hours:02}:{:02}:{:02}{separator}{frames:0digits$}",
            seconds / 60 % 60,
            seconds % 60
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drop_frame_skips_numbers_except_in_every_tenth_minute() {
        for (start, rate, wraps, next) in [
            ("00:00:59:24", 25.0, false, "00:01:00:00"),
            ("00:00:59;29", 29.97, false, "00:01:00;02"),
            ("01:09:59;29", 29.97, false, "01:10:00;00"),
            ("00:10:59.59", 59.94, false, "00:11:00;04"),
            ("23:59:59:23", 23.976, true, "00:00:00:00"),
            ("23:59:59:23", 24.0, false, "24:00:00:00"),
        ] {
            let timecode = Timecode::parse(start, rate, wraps).unwrap();
            assert_eq!([timecode.at(0), timecode.at(1)], [&*start.replace('.', ";"), next]);
        }
        assert!(Timecode::parse("00:00:00;00", 25.0, false).is_err());
        assert!(Timecode::parse("00:00:00", 25.0, false).is_err());
    }
}
