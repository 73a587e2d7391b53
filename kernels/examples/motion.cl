// Shows in red what has changed since the previous frame, on a gray picture.

#pragma clstream space yuv
#pragma clstream param threshold default=0.04 min=0.001 max=1  // Smaller changes of luma are noise

float4 pixel(Frame frame, int x, int y) {
    float4 now = read_pixel(frame, x, y);
    if (fabs(now.x - read_previous(frame, x, y).x) < frame.params.threshold) {
        return (float4)(now.x, 0, 0, now.w);
    }
    return (float4)(0.2f + 0.4f * now.x, -0.1f, 0.4f, now.w);
}
