# Three sizes of the picture from one decode, with key frames at the same times, for adaptive
# streaming. It writes OUTPUT-high.mp4, OUTPUT-medium.mp4 and OUTPUT-low.mp4, with no sound. HIGH,
# MEDIUM and LOW are their heights.
#
#   clstream launch ladder.gst INPUT=talk.mkv OUTPUT=talk CHAIN=tdenoise

filesrc location=${INPUT}
! decodebin
! video/x-raw
! videoconvert
! clfilter name=common chain="${CHAIN:-null},format=yuv420p"
! tee name=picture

picture. ! queue
! clfilter name=high chain="scale=-2:${HIGH:-1080}:flags=lanczos"
! x264enc pass=qual quantizer=${QUALITY:-23} vbv-buf-capacity=0
          key-int-max=60 option-string=scenecut=0
! mp4mux ! filesink location=${OUTPUT}-high.mp4

picture. ! queue
! clfilter name=medium chain="scale=-2:${MEDIUM:-720}:flags=lanczos"
! x264enc pass=qual quantizer=${QUALITY:-23} vbv-buf-capacity=0
          key-int-max=60 option-string=scenecut=0
! mp4mux ! filesink location=${OUTPUT}-medium.mp4

picture. ! queue
! clfilter name=low chain="scale=-2:${LOW:-360}:flags=lanczos"
! x264enc pass=qual quantizer=${QUALITY:-23} vbv-buf-capacity=0
          key-int-max=60 option-string=scenecut=0
! mp4mux ! filesink location=${OUTPUT}-low.mp4
