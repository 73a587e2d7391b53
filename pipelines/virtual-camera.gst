# Offers a filtered camera to browsers and meeting programs, as another camera.
#
#   sudo modprobe v4l2loopback video_nr=10 exclusive_caps=1 card_label=clstream
#   clstream launch virtual-camera.gst CHAIN='eq=brightness=0.1' OUTPUT=/dev/video10

# A camera that is unplugged is picked up again when it returns.
clsource uri=v4l2://${CAMERA:-/dev/video0}
         width=${WIDTH:-1280} height=${HEIGHT:-720} framerate=${FPS:-30}/1
! videoconvert
! clfilter chain="${CHAIN:-unsharp}"
! videoconvert
! video/x-raw, format=YUY2
# v4l2loopback has too few buffers to lend them out.
! identity drop-allocation=true
! v4l2sink device=${OUTPUT:-/dev/video10} sync=false
