// Corrects a lens's radial distortion, by the model of FFmpeg's lenscorrection.

#pragma clstream space yuv
#pragma clstream param k1 default=-0.15 min=-1 max=1  // Below 0 for a barrel, above for a pincushion
#pragma clstream param k2 default=0 min=-1 max=1      // The same, nearer the corners
#pragma clstream param zoom default=1 min=0.25 max=4

float4 pixel(Frame frame, int x, int y) {
    float2 centre = 0.5f * (float2)(frame.width - 1, frame.height - 1);
    float2 offset = ((float2)(x, y) - centre) * (1 / frame.params.zoom);
    float corner = 0.25f * (frame.width * frame.width + frame.height * frame.height);
    float r2 = (offset.x * offset.x + offset.y * offset.y) * (1 / corner);
    float2 source = centre + offset * (1 + r2 * (frame.params.k1 + r2 * frame.params.k2));

    if (fabs(source.x - centre.x) > centre.x + 0.5f || fabs(source.y - centre.y) > centre.y + 0.5f) {
        return (float4)(0, 0, 0, 1);
    }
    return read_smooth(frame, source.x, source.y);
}
