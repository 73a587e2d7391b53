"""What applications do with the elements, through stock GStreamer. applications.rs runs this."""

import unittest

import gi

gi.require_versions({"Gst": "1.0", "GstApp": "1.0", "GstController": "1.0", "GstVideo": "1.0"})
from gi.repository import Gst, GstApp, GstController, GstVideo  # noqa: E402, F401

Gst.init(None)

TIMEOUT = 120 * Gst.SECOND
TENTH = Gst.SECOND // 10
GRAY = "video/x-raw,format=GRAY8,width=64,height=32,framerate=10/1"
BLACK = f"videotestsrc pattern=black num-buffers=20 ! {GRAY}"
SINK = "appsink name=sink sync=false max-buffers=1"


def shade(sample):
    return sample.get_buffer().extract_dup(0, 1)[0]


def brightened(hundredths):
    """What `eq` makes of black, which is 16. It rounds the brightness down to hundredths."""
    return 16 + (100 + hundredths) * 2555 // 1000 - 255


def size(sample):
    info = GstVideo.VideoInfo.new_from_caps(sample.get_caps())
    return info.width, info.height


class Applications(unittest.TestCase):
    def launch(self, description):
        self.pipeline = Gst.parse_launch(f"{description} ! {SINK}")
        self.addCleanup(self.pipeline.set_state, Gst.State.NULL)
        return self.pipeline.get_by_name("it")

    def samples(self):
        self.pipeline.set_state(Gst.State.PLAYING)
        sink = self.pipeline.get_by_name("sink")
        while sample := sink.try_pull_sample(TIMEOUT):
            yield sample
        self.assertTrue(sink.is_eos())

    def faults(self):
        kinds = Gst.MessageType.ERROR | Gst.MessageType.WARNING
        return list(iter(lambda: self.pipeline.get_bus().pop_filtered(kinds), None))

    def animate(self, element, child, option, points):
        mode = GstController.InterpolationMode.LINEAR
        curve = GstController.InterpolationControlSource(mode=mode)
        for time, value in points:
            curve.set(time, value)
        child = element.get_child_by_name(child)
        binding = GstController.DirectControlBinding.new_absolute(child, option, curve)
        child.add_control_binding(binding)

    def ramp(self, element):
        """Adds 0.02 to the brightness with each frame."""
        self.animate(element, "look", "brightness", [(0, 0.005), (20 * TENTH, 0.405)])

    def test_each_frame_gets_the_value_at_its_stream_time(self):
        element = self.launch(f"{BLACK} ! clfilter name=it depth=4 chain=eq@look")
        self.ramp(element)
        self.pipeline.set_state(Gst.State.PAUSED)
        self.pipeline.get_state(TIMEOUT)
        self.pipeline.seek_simple(Gst.Format.TIME, Gst.SeekFlags.FLUSH, 5 * TENTH)
        shades = [shade(sample) for sample in self.samples()]
        self.assertEqual(shades[:8], [brightened(2 * number) for number in range(5, 13)])

    def test_the_mixer_animates_and_follows_downstream(self):
        element = self.launch(
            f"{BLACK} ! it.sink_0 {BLACK} ! it.sink_1 "
            f"clmixer name=it chain=[0][1]hstack,eq@look ! video/x-raw,width=64"
        )
        self.ramp(element)
        made = [(size(sample), shade(sample)) for sample in self.samples()]
        self.assertEqual(made, [((64, 16), brightened(2 * number)) for number in range(20)])

    def test_a_steady_value_outlasts_a_new_chain(self):
        element = self.launch(f"{BLACK} ! clfilter name=it chain=eq@look")
        self.animate(element, "look", "brightness", [(0, 0.305)])
        for sample in self.samples():
            self.assertEqual(shade(sample), brightened(30))
            self.assertIsNone(element.emit("change-chain", "eq@look"))
            # A frame may be entering just now, so the value cannot wait for the next one.
            self.assertEqual(element.get_property("chain"), "eq@look=brightness=0.305")

    def test_refused_values_are_reported_once(self):
        element = self.launch(f"{BLACK} ! clfilter name=it chain=crop@part=32:32")
        self.animate(element, "part", "out-w", [(0, 8), (20 * TENTH, 16)])
        self.assertEqual({size(sample) for sample in self.samples()}, {(32, 32)})
        (warning,) = self.faults()
        self.assertIn("needs a restart", warning.parse_warning().gerror.message)

    def test_a_capsfilter_changes_while_frames_flow(self):
        caps = self.launch(f"{BLACK} ! clfilter depth=4 ! capsfilter name=it")
        sizes = []
        for number, sample in enumerate(self.samples()):
            sizes.append(size(sample))
            if number == 3:
                caps.set_property("caps", Gst.Caps.from_string("video/x-raw,width=32"))
        self.assertEqual(list(dict.fromkeys(sizes)), [(64, 32), (32, 16)])
        self.assertEqual(sizes[8:], [(32, 16)] * (len(sizes) - 8))
        # The frame that is entering the capsfilter just as it changes is lost.
        self.assertGreaterEqual(len(sizes), 19)


unittest.main()
