// Darkens the picture towards its corners.

#pragma clstream param strength default=0.7 min=0 max=1  // How much of the light the corners lose
#pragma clstream param radius default=0.35 min=0 max=0.99  // Where it starts; the corners are at 1

float4 pixel(Frame frame, int x, int y) {
    float dx = x + 0.5f - 0.5f * frame.width, dy = y + 0.5f - 0.5f * frame.height;
    float corner = 0.25f * (frame.width * frame.width + frame.height * frame.height);
    float start = frame.params.radius * frame.params.radius;
    float fade = ((dx * dx + dy * dy) * (1 / corner) - start) * (1 / (1 - start));

    float4 colour = read_pixel(frame, x, y);
    colour.xyz *= 1 - frame.params.strength * (fade > 0 ? fade * (2 - fade) : 0);
    return colour;
}
