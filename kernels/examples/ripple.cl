// A transition: a ring of waves spreads from the centre, and leaves the second video behind it.

#pragma clstream transition next wrap=mirror
#pragma clstream param amplitude default=0.015 min=0 max=0.2  // As a part of the way to a corner
#pragma clstream param waves default=3 min=0 max=20

float4 pixel(Frame frame, int x, int y) {
    const float ring = 0.5f;
    float2 place = (float2)(x, y), centre = 0.5f * (float2)(frame.width - 1, frame.height - 1);
    float corner = length(centre) + 1, distance = length(place - centre);

    // This is 0 ahead of the ring, and 1 behind it.
    float passed = clamp((frame.progress * (1 + ring) - distance / corner) / ring, 0.0f, 1.0f);
    float height = 4 * passed * (1 - passed) * sinpi(2 * frame.params.waves * passed);
    place += (place - centre) * (frame.params.amplitude * corner * height / fmax(distance, 1.0f));

    return mix(read_smooth(frame, place.x, place.y), read_smooth(next(frame), place.x, place.y),
               smoothstep(0.2f, 0.8f, passed));
}
