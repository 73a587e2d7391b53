# Shows a camera in a window.
#
#   clstream launch webcam-preview.gst CAMERA=/dev/video2 CHAIN='hflip,unsharp'

# A camera that is unplugged is picked up again when it returns.
clsource uri=v4l2://${CAMERA:-/dev/video0}
         width=${WIDTH:-1280} height=${HEIGHT:-720} framerate=${FPS:-30}/1
! videoconvert
! clfilter chain="${CHAIN:-hflip}"
! videoconvert
! videoscale
# autovideosink can crash where there is no screen. Try SINK=glimagesink or SINK=waylandsink.
! ${SINK:-ximagesink} sync=false
