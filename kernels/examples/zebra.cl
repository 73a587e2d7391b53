// A camera operator's aids: moving stripes over what is too bright, and green on edges in focus.

#pragma clstream space yuv
#pragma clstream param level default=0.95 min=0 max=2    // The luma from which stripes show
#pragma clstream param peaking default=0.25 min=0 max=8  // The sharpness from which green shows

float luma(Frame frame, int x, int y) {
    return read_pixel(frame, x, y).x;
}

float4 pixel(Frame frame, int x, int y) {
    float4 colour = read_pixel(frame, x, y);
    if (colour.x >= frame.params.level && (x + y + (int)(frame.time * 30)) / 6 % 2 == 0) {
        return (float4)(0.1f, 0, 0, colour.w);
    }
    float around = luma(frame, x - 1, y) + luma(frame, x + 1, y) + luma(frame, x, y - 1) + luma(frame, x, y + 1);
    if (fabs(4 * colour.x - around) > frame.params.peaking) {
        return (float4)(0.7f, -0.38f, -0.45f, colour.w);
    }
    return colour;
}
