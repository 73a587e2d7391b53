# Three sizes of the picture from one decode, with key frames at the same times, for adaptive
# streaming. It writes OUTPUT-high.mp4, OUTPUT-medium.mp4 and OUTPUT-low.mp4, each with the sound.
# HIGH, MEDIUM and LOW are their heights.
#
#   clstream launch ladder.gst INPUT=talk.mkv OUTPUT=talk CHAIN=tdenoise

filesrc location=${INPUT} ! decodebin name=input

input. ! video/x-raw
! queue
! videoconvert
# A phone stores its picture sideways, with a tag that says so.
! videoflip video-direction=auto
! clfilter name=common chain="${CHAIN:-null},format=yuv420p"
! tee name=picture

picture. ! queue
! clfilter name=high chain="scale=-2:${HIGH:-1080}:flags=lanczos"
! x264enc pass=qual quantizer=${QUALITY:-23} vbv-buf-capacity=0
          key-int-max=60 option-string=scenecut=0
! mp4mux name=high_file ! filesink location=${OUTPUT}-high.mp4

picture. ! queue
! clfilter name=medium chain="scale=-2:${MEDIUM:-720}:flags=lanczos"
! x264enc pass=qual quantizer=${QUALITY:-23} vbv-buf-capacity=0
          key-int-max=60 option-string=scenecut=0
! mp4mux name=medium_file ! filesink location=${OUTPUT}-medium.mp4

picture. ! queue
! clfilter name=low chain="scale=-2:${LOW:-360}:flags=lanczos"
! x264enc pass=qual quantizer=${QUALITY:-23} vbv-buf-capacity=0
          key-int-max=60 option-string=scenecut=0
! mp4mux name=low_file ! filesink location=${OUTPUT}-low.mp4

input. ! audio/x-raw
! queue
! audioconvert ! audioresample ! avenc_aac
! tee name=sound

# The encoders hold back seconds of video, and meanwhile the sound has to wait here.
sound. ! queue max-size-time=0 max-size-buffers=0 max-size-bytes=0 ! high_file.
sound. ! queue max-size-time=0 max-size-buffers=0 max-size-bytes=0 ! medium_file.
sound. ! queue max-size-time=0 max-size-buffers=0 max-size-bytes=0 ! low_file.
