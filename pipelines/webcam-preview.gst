# Shows a camera in a window.
#
#   clstream launch webcam-preview.gst CAMERA=/dev/video2 CHAIN='hflip,unsharp'

v4l2src device=${CAMERA:-/dev/video0}
# Most cameras reach their full rate only as MJPEG, so that comes first.
! image/jpeg, width=${WIDTH:-1280}, height=${HEIGHT:-720}, framerate=${FPS:-30}/1;
  video/x-raw, width=${WIDTH:-1280}, height=${HEIGHT:-720}, framerate=${FPS:-30}/1
! decodebin
! videoconvert
! clfilter chain="${CHAIN:-hflip}"
! videoconvert
! videoscale
# autovideosink can crash where there is no screen. Try SINK=glimagesink or SINK=waylandsink.
! ${SINK:-ximagesink} sync=false
