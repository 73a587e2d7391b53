// Leaves a fading trail behind whatever is bright and moves.

#pragma clstream param decay default=0.92 min=0 max=1  // What is left of a trail after one frame
#pragma clstream param drift default=0 min=-20 max=20  // The pixels that it rises in each frame

// The trail is a pass of floats. Fed back through an 8-bit output, a slow fade would stop short of black.
#pragma clstream pass trail
#pragma clstream feedback earlier of=trail

float4 trail_pixel(Frame frame, int x, int y) {
    float4 faded = frame.params.decay * read_smooth(earlier(frame), x, y + frame.params.drift);
    return fmax(read_pixel(frame, x, y), faded);
}

float4 pixel(Frame frame, int x, int y) {
    return read_pixel(trail(frame), x, y);
}
