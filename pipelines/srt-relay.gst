# Takes an SRT stream, filters its picture, and sends it on. By default it listens at both ends, on
# this machine only: send to port 7001, and play from port 7002. It fails when the sender hangs up;
# `clstream run -i srt://... -o srt://...` waits for the next one, but mixes the sound to stereo.
#
#   clstream launch srt-relay.gst INPUT='srt://:7001' OUTPUT='srt://studio.local:9000' CHAIN=bwdif

srtsrc uri=${INPUT:-srt://127.0.0.1:7001?mode=listener} ! decodebin name=input

input. ! video/x-raw
! videoconvert
! clfilter chain="${CHAIN:-null}"
! videoconvert
! video/x-raw, format=I420
! queue
! x264enc tune=zerolatency speed-preset=veryfast key-int-max=60 bitrate=${KILOBITS:-4000}
! queue max-size-time=5000000000 max-size-buffers=0
! output.

# Remove this branch if the stream is silent, or else the sender has to connect a second time.
input. ! audio/x-raw
! queue max-size-time=5000000000 max-size-buffers=0
! audioconvert ! audioresample ! avenc_aac
! output.

# Seven packets of MPEG-TS fill one of SRT.
mpegtsmux name=output alignment=7
! srtsink uri=${OUTPUT:-srt://127.0.0.1:7002?mode=listener} wait-for-connection=false sync=false
