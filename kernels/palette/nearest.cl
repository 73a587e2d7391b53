// Finds the nearest colour in a palette, by the distance in RGB.
//
// `sort_palette` orders the entries by brightness, which is the sum of the components. The search
// goes through blocks of them, outward from the pixel's own brightness, until that alone rules out
// the rest.

#include "gather.cl"

#define ENTRIES 256
#define BLOCK 16

// The parts of a sorted palette. An entry's terms give BLOCK times its squared distance from a
// colour, less the part that is the same for all entries, plus its place in its block. Those are
// integers that a float holds exactly.
#define TERMS(palette) ROW(float4, palette, 0)
#define COLOURS(palette) ROW(int, palette, 1)
#define BRIGHTNESS(palette) (ROW(int, palette, 1) + ENTRIES)
// The pixel that a transparent one becomes, or OPAQUE if the palette has none.
#define TRANSPARENT(palette) ROW(int, palette, 1)[2 * ENTRIES]

#define OPAQUE (255 << 24)
#define ALPHA 3
#define COMPONENT(pixel, c) ((pixel) >> 8 * (c) & 255)
#define FOR_EACH_COLOUR(c) UNROLL for (int c = 0; c < 3; c++)
#define ANY(test) any(LANES == 1 ? -(test) : (test))

// The brightness of an entry that is transparent, or repeats the one before it.
#define UNUSED 4096

INLINE int entry_at(const Plane in, int index) {
    return ROW(int, in, index / in.width)[index % in.width];
}

INLINE int brightness_at(const Plane in, int index, int alpha_threshold) {
    const int entry = entry_at(in, index);
    if (COMPONENT(entry, ALPHA) < alpha_threshold) return UNUSED;
    if (index > 0 && entry == entry_at(in, index - 1)) return UNUSED;
    return COMPONENT(entry, 0) + COMPONENT(entry, 1) + COMPONENT(entry, 2);
}

kernel void sort_palette(PLANE(out), PLANE(in), int alpha_threshold) {
    OPEN(out); OPEN(in);
    const int index = get_global_id(0);
    if (index >= ENTRIES || get_global_id(1) > 0) return;
    const int own = brightness_at(in, index, alpha_threshold), entry = entry_at(in, index);
    int rank = 0, transparent = OPAQUE;
    for (int other = 0; other < ENTRIES; other++) {
        rank += brightness_at(in, other, alpha_threshold) * ENTRIES + other < own * ENTRIES + index;
        const int pixel = entry_at(in, other);
        if (COMPONENT(pixel, ALPHA) < alpha_threshold) transparent = pixel & ~OPAQUE;
    }
    const int r = COMPONENT(entry, 0), g = COMPONENT(entry, 1), b = COMPONENT(entry, 2);
    const int4 terms = own == UNUSED ? (int4)(0, 0, 0, 1 << 18) : (int4)(-2 * r, -2 * g, -2 * b, r * r + g * g + b * b);
    TERMS(out)[rank] = convert_float4(terms * BLOCK + (int4)(0, 0, 0, rank % BLOCK));
    COLOURS(out)[rank] = entry | OPAQUE;
    BRIGHTNESS(out)[rank] = own;
    if (index == 0) TRANSPARENT(out) = transparent;
}

// Returns ENTRIES times the lowest score in a block, plus the index of the entry that has it.
INLINE vint best_of_block(const Plane palette, int first, const vint *rgb) {
    const vfloat r = TO(float, rgb[0]), g = TO(float, rgb[1]), b = TO(float, rgb[2]);
    vfloat lowest[2] = {(vfloat)(0x1p23f), (vfloat)(0x1p23f)};
    UNROLL for (int i = 0; i < BLOCK; i++) {
        const float4 terms = TERMS(palette)[first + i];
        lowest[i % 2] = vmin(lowest[i % 2], r * terms.x + (g * terms.y + (b * terms.z + terms.w)));
    }
    const vint found = TO(int, vmin(lowest[0], lowest[1]));
    return (found & -BLOCK) * (ENTRIES / BLOCK) + first + (found & (BLOCK - 1));
}

// Of two that are as near, it gives the darker.
INLINE vint nearest(const Plane palette, const vint *rgb) {
    const vint brightness = rgb[0] + rgb[1] + rgb[2];
    const vint square = rgb[0] * rgb[0] + rgb[1] * rgb[1] + rgb[2] * rgb[2];
    int lanes[LANES], start = 0;
    WRITE(int, private, lanes, brightness);
    UNROLL for (int step = ENTRIES / 2; step >= BLOCK; step /= 2) {
        start += BRIGHTNESS(palette)[start + step] <= lanes[LANES / 2] ? step : 0;
    }
    vint best = best_of_block(palette, start, rgb);
    UNROLL for (int way = -1; way <= 1; way += 2) {
        for (int first = start + way * BLOCK; first >= 0 && first < ENTRIES; first += way * BLOCK) {
            const int edge = BRIGHTNESS(palette)[way > 0 ? first : first + BLOCK - 1];
            const vint gap = vmax((edge - brightness) * way, (vint)(0));
            if (!ANY(gap * gap <= 3 * ((best >> 8) + square))) break;
            best = vmin(best, best_of_block(palette, first, rgb));
        }
    }
    return GATHER(int, COLOURS(palette), best & (ENTRIES - 1));
}
