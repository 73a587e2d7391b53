# Adds a network camera's filtered picture and its sound to one growing file, and reconnects if the
# camera is lost. It is a start for pipelines of your own: to record, use `clstream run --segment`,
# which cuts files on the clock and removes old ones.
#
#   clstream launch rtsp-recorder.gst INPUT=rtsp://camera.local/stream OUTPUT=door.ts CHAIN=tdenoise

clsource name=camera uri=${INPUT}

camera.video
! videoconvert
! clfilter chain="${CHAIN:-null}"
! videoconvert
! video/x-raw, format=I420
! queue
! x264enc tune=zerolatency speed-preset=veryfast key-int-max=60 bitrate=${KILOBITS:-4000}
# MPEG-TS stays playable if the process is killed, and a later run adds to the file.
! mpegtsmux name=output
! filesink location=${OUTPUT} append=true buffer-mode=unbuffered sync=false

camera.audio ! audioconvert ! avenc_aac ! queue ! output.
