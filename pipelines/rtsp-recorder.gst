# Records the picture of a network camera, filtered.
#
#   clstream launch rtsp-recorder.gst INPUT=rtsp://camera.local/stream OUTPUT=door.ts CHAIN=tdenoise

rtspsrc location=${INPUT} protocols=tcp latency=200
! application/x-rtp, media=video
! decodebin
! videoconvert
! clfilter chain="${CHAIN:-null}"
! videoconvert
! video/x-raw, format=I420
! queue
! x264enc tune=zerolatency speed-preset=veryfast key-int-max=60 bitrate=${KILOBITS:-4000}
# MPEG-TS stays playable if the process is killed, and a later run adds to the file.
! mpegtsmux
! filesink location=${OUTPUT} append=true buffer-mode=unbuffered
