# Watches whether a camera or a stream is in focus. It prints the verdict every second and whenever
# it changes. LOG gets a line of JSON for each frame.
#
#   clstream launch focus-monitor.gst INPUT=rtsp://camera.local/stream THRESHOLD=80 LOG=focus.jsonl

uridecodebin uri=${INPUT:-v4l2:///dev/video0}
! video/x-raw
! videoconvert
! clfilter name=monitor chain="focus@lens=threshold=${THRESHOLD:-120}:file=${LOG:-/dev/null}"
! fakesink sync=false
