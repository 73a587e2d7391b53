// The passes of `paletteuse`. All planes hold pixels as pack.cl makes them.

#include "palette/nearest.cl"

INLINE vint squared_distance(const vint *rgb, vint pixel) {
    vint sum = 0;
    FOR_EACH_COLOUR(c) sum += (rgb[c] - COMPONENT(pixel, c)) * (rgb[c] - COMPONENT(pixel, c));
    return sum;
}

// Returns what a pixel of the input becomes, where `rgb` is its colour after dithering. The pixel
// that was `shown` stays if its squared distance is less than HOLD_FACTOR times the nearest colour's,
// plus `hold`.
INLINE vint choose(const Plane palette, vint pixel, const vint *rgb, int alpha_threshold, vint shown, int hold) {
    vint chosen = nearest(palette, rgb);
    if (hold > 0) {
        chosen = shown < 0 && squared_distance(rgb, shown) < HOLD_FACTOR * squared_distance(rgb, chosen) + hold ? shown : chosen;
    }
    const int transparent = TRANSPARENT(palette);
    return COMPONENT(pixel, ALPHA) < (transparent == OPAQUE ? 0 : alpha_threshold) ? (vint)(transparent) : chosen;
}

// Adds an 8 by 8 pattern of `offsets`.
kernel void dither_ordered(PLANE(out), PLANE(in), PLANE(palette), PLANE(shown), int is_fresh,
                           int alpha_threshold, int hold, global const int *offsets) {
    OPEN(out); OPEN(in); OPEN(palette); OPEN(shown);
    if (is_fresh) hold = 0;
    FOR_EACH_VECTOR(x, y, out) {
        // The table repeats each row of the pattern, to be as long as any vector.
        const vint pixel = LOAD(int, in, x, y), offset = READ(int, global, offsets + y % 8 * 16 + x % 16);
        vint rgb[3];
        FOR_EACH_COLOUR(c) rgb[c] = vclamp(COMPONENT(pixel, c) + offset, (vint)(0), (vint)(255));
        const vint before = hold > 0 ? LOAD(int, shown, x, y) : (vint)(0);
        STORE(int, out, x, y, choose(palette, pixel, rgb, alpha_threshold, before, hold));
    }
}

// Finds the rectangle that holds all changed pixels, as how far it reaches from the right, the bottom,
// the left and the top. `reach` starts as zeros. Each work-item takes a tile.
kernel void find_changes(PLANE(reach), PLANE(in), PLANE(before), int is_fresh, int2 tile) {
    OPEN(reach); OPEN(in); OPEN(before);
    const int left = get_global_id(0) * tile.x, top = get_global_id(1) * tile.y;
    int4 found = 0;
    for (int y = top; y < min(top + tile.y, in.height); y++) {
        int from_right = 0, from_left = 0;
        for (int x = left; x < min(left + tile.x, in.width); x++) {
            const bool has_changed = is_fresh || ROW(int, in, y)[x] != ROW(int, before, y)[x];
            from_right = max(from_right, has_changed ? in.width - x : 0);
            from_left = max(from_left, has_changed ? x + 1 : 0);
        }
        if (from_left > 0) found = max(found, (int4)(from_right, in.height - y, from_left, y + 1));
    }
    const int sides[4] = {found.s0, found.s1, found.s2, found.s3};
    for (int side = 0; side < 4 && found.s0 > 0; side++) atomic_max(ROW(int, reach, 0) + side, sides[side]);
}

// Each row runs this many pixels behind the one above, whose errors it needs.
#define LAG 3
// For how many steps an error is kept.
#define HISTORY 8

// Error diffusion within `reach`; the rest stays as it was `shown`.
//
// A work-group takes a band of BAND_ROWS rows, and moves across it as a slanted front with a lane for
// each row. Its first LEAD_IN rows belong to the band above, and only build up the errors.
//
// A tap has the offset at which a pixel passes a part of its error on, and that part in 256ths.
kernel void dither_diffused(PLANE(out), PLANE(in), PLANE(palette), PLANE(shown), int is_fresh,
                            int alpha_threshold, int hold, PLANE(reach), global const int4 *taps, int tap_count) {
    OPEN(out); OPEN(in); OPEN(palette); OPEN(shown); OPEN(reach);
    if (is_fresh) hold = 0;
    const int4 sides = vload4(0, ROW(int, reach, 0));
    const int top = (int)get_group_id(0) * (BAND_ROWS - LEAD_IN) - LEAD_IN;

    // The two rows above the band have no error.
    local int errors[HISTORY][3][2 + BAND_ROWS];
    for (int i = get_local_id(0); i < 2 + BAND_ROWS; i += get_local_size(0)) {
        for (int step = 0; step < HISTORY; step++) FOR_EACH_COLOUR(c) errors[step][c][i] = 0;
    }
    for (int step = 0; step < in.width + LAG * (BAND_ROWS - 1); step++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int row = get_local_id(0) * LANES; row < BAND_ROWS; row += get_local_size(0) * LANES) {
            const vint rows = row + lane_numbers(), x = step - LAG * rows, y = top + rows;
            const vint is_due = x >= in.width - sides.s0 && y >= in.height - sides.s1 && x < sides.s2 && y < sides.s3;
            const vint is_own = rows >= LEAD_IN && x >= 0 && x < in.width && y < in.height;
            // These planes all have one stride.
            const vint place = sample_indices(in, x, y, sizeof(int));
            vint result = hold > 0 || ANY(is_own && !is_due) ? GATHER(int, ROW(int, shown, 0), place) : (vint)(0);
            vint error[3] = {(vint)(0), (vint)(0), (vint)(0)};
            if (ANY(is_due)) {
                const vint pixel = GATHER(int, ROW(int, in, 0), place);
                vint rgb[3];
                FOR_EACH_COLOUR(c) rgb[c] = COMPONENT(pixel, c);
                // The errors are added in the order in which a scan of the rows would find them.
                for (int i = tap_count - 1; i >= 0; i--) {
                    const int4 tap = taps[i];
                    FOR_EACH_COLOUR(c) {
                        local const int *from = errors[(step - tap.x - LAG * tap.y) & (HISTORY - 1)][c];
                        const vint part = READ(int, local, from + 2 + row - tap.y) * tap.z / 256;
                        rgb[c] = vclamp(rgb[c] + part, (vint)(0), (vint)(255));
                    }
                }
                result = is_due ? choose(palette, pixel, rgb, alpha_threshold, result, hold) : result;
                FOR_EACH_COLOUR(c) error[c] = is_due && result < 0 ? rgb[c] - COMPONENT(result, c) : (vint)(0);
            }
            FOR_EACH_COLOUR(c) WRITE(int, local, errors[step & (HISTORY - 1)][c] + 2 + row, error[c]);

            int places[LANES], results[LANES];
            WRITE(int, private, places, is_own ? place : (vint)(-1));
            WRITE(int, private, results, result);
            FOR_EACH_LANE(lane) if (places[lane] >= 0) ROW(int, out, 0)[places[lane]] = results[lane];
        }
    }
}
