// Makes bright parts glow: they are cut out at a quarter of the size, blurred, and added back.

#pragma clstream param threshold default=0.8 min=0 max=1  // Darker parts do not glow
#pragma clstream param strength default=1.5 min=0 max=10
#pragma clstream param radius default=40 min=4 max=200    // In the input's pixels

#pragma clstream pass bright width=w/4 height=h/4 precision=half
#pragma clstream pass across width=w/4 height=h/4 precision=half
#pragma clstream pass glow width=w/4 height=h/4 precision=half

// Each of the four reads averages four pixels, so no small light is missed.
float4 bright_pixel(Frame frame, int x, int y) {
    float4 sum = 0;
    for (int i = 0; i < 4; i++) {
        float4 colour = read_scaled(frame, x + 0.5f * (i % 2) - 0.25f, y + 0.5f * (i / 2) - 0.25f);
        float peak = fmax(colour.x, fmax(colour.y, colour.z));
        sum += colour * (fmax(peak - frame.params.threshold, 0.0f) / fmax(peak, 0.001f));
    }
    return sum / 4;
}

// Blurs any picture along one direction, with a bell-shaped curve.
float4 blur(Frame picture, int x, int y, int dx, int dy) {
    float radius = picture.params.radius / 4, total = 0;
    float4 sum = 0;
    for (int i = -(int)radius; i <= (int)radius; i++) {
        float slope = 1 - i * i / ((radius + 1) * (radius + 1)), weight = slope * slope * slope * slope;
        sum += weight * read_pixel(picture, x + i * dx, y + i * dy);
        total += weight;
    }
    return sum / total;
}

float4 across_pixel(Frame frame, int x, int y) {
    return blur(bright(frame), x, y, 1, 0);
}

float4 glow_pixel(Frame frame, int x, int y) {
    return blur(across(frame), x, y, 0, 1);
}

float4 pixel(Frame frame, int x, int y) {
    float4 colour = read_pixel(frame, x, y);
    colour.xyz += frame.params.strength * read_scaled(glow(frame), x, y).xyz;
    return colour;
}
