# Filters a file to H.264 and AAC in MP4. It is a start for pipelines of your own: `clstream run`
# does this job too, and also keeps every track and HDR.
#
#   clstream launch transcode.gst INPUT=in.mkv OUTPUT=out.mp4 CHAIN='scale=-2:720,unsharp'

filesrc location=${INPUT} ! decodebin name=input

input. ! video/x-raw
! queue
! videoconvert
# A phone stores its picture sideways, with a tag that says so.
! videoflip video-direction=auto
! clfilter chain="${CHAIN:-null}"
! videoconvert
# Left to choose, the encoder may take a format that few players do.
! video/x-raw, format=I420
! x264enc pass=qual quantizer=${QUALITY:-21} vbv-buf-capacity=0
! output.

input. ! audio/x-raw
# The encoder holds back seconds of video, and meanwhile the sound has to wait here.
! queue max-size-time=0 max-size-buffers=0 max-size-bytes=0
! audioconvert ! audioresample ! avenc_aac
! output.

mp4mux name=output ! filesink location=${OUTPUT}
