#!/usr/bin/python3
"""Uses clfilter from Python: animates an option, hides a detector's boxes, and takes RGB frames.

    GST_PLUGIN_PATH=target/release python3 examples/animate_and_mask.py

On Debian it needs python3-gi and gir1.2-gst-plugins-base-1.0.
"""

import sys

import gi

gi.require_versions({"Gst": "1.0", "GstApp": "1.0", "GstController": "1.0", "GstVideo": "1.0"})
from gi.repository import Gst, GstApp, GstController, GstVideo  # noqa: E402

WIDTH, HEIGHT, RATE, FRAMES = 320, 180, 10, 11

# The chain says nothing of the size or the format, so the caps after it choose them.
PIPELINE = f"""
    appsrc name=camera format=time
        caps=video/x-raw,format=GRAY8,width={WIDTH},height={HEIGHT},framerate={RATE}/1
    ! clfilter name=filter chain=eq@light,hflip,mask@privacy=roi=face:margin=0.1
    ! video/x-raw,format=RGB,width=160
    ! appsink name=results sync=false
"""


def fade_in(light: Gst.Object) -> None:
    """Raises the brightness during the stream's first second."""
    curve = GstController.InterpolationControlSource(mode=GstController.InterpolationMode.LINEAR)
    curve.set(0, -0.5)
    curve.set(Gst.SECOND, 0.0)
    binding = GstController.DirectControlBinding.new_absolute(light, "brightness", curve)
    light.add_control_binding(binding)


def send_frames(camera: GstApp.AppSrc) -> None:
    """Stands in for a camera and a detector: a face crosses a gray picture."""
    for number in range(FRAMES):
        frame = Gst.Buffer.new_wrapped(bytes([200]) * (WIDTH * HEIGHT))
        frame.pts, frame.duration = number * Gst.SECOND // RATE, Gst.SECOND // RATE
        GstVideo.buffer_add_video_region_of_interest_meta(frame, "face", 20 * number, 40, 60, 80)
        camera.push_buffer(frame)
    camera.end_of_stream()


def describe(sample: Gst.Sample) -> str:
    frame, info = sample.get_buffer(), GstVideo.VideoInfo.new_from_caps(sample.get_caps())
    face = GstVideo.buffer_get_video_region_of_interest_meta_id(frame, 0)

    def colour_at(x: int, y: int) -> str:
        return bytes(frame.extract_dup(y * info.stride[0] + 3 * x, 3)).hex()

    return (
        f"{frame.pts / Gst.SECOND:.1f} s: {info.width}x{info.height} of #{colour_at(0, 0)}, "
        f"with a {face.w}x{face.h} face at {face.x},{face.y} under #{colour_at(face.x, face.y)}"
    )


def main() -> None:
    Gst.init(None)
    pipeline = Gst.parse_launch(PIPELINE)
    clfilter, results = pipeline.get_by_name("filter"), pipeline.get_by_name("results")

    # Each filter with a name after `@` is a child, and its options are its properties.
    clfilter.get_child_by_name("privacy").set_property("color", "white")
    fade_in(clfilter.get_child_by_name("light"))

    pipeline.set_state(Gst.State.PLAYING)
    send_frames(pipeline.get_by_name("camera"))
    error = None
    while not error and not results.is_eos():
        if sample := results.try_pull_sample(Gst.SECOND // 10):
            print(describe(sample))
        error = pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR)
    error = error or pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR)
    pipeline.set_state(Gst.State.NULL)
    if error:
        sys.exit(error.parse_error().gerror.message)


if __name__ == "__main__":
    main()
