// A 3D LUT. CORNERS selects the interpolation by how many corners of a cell it blends: 1 (nearest),
// 4 (tetrahedral) or 8 (trilinear). With CURVES, a 1D LUT for each component is applied first.

#include "colour.cl"

typedef struct {
    global const ushort4 *points;  // Red varies fastest.
    int size;
    float2 gain_offset;  // Converts a point's integers to R'G'B'.
} Cube;

// Returns the index of the point before `coord` on an axis of `size` points, and sets `fraction` to
// how far `coord` lies toward the next.
INLINE vint point_before(vfloat coord, int size, private vfloat *fraction) {
    const vfloat inside = vclamp(coord, (vfloat)(0.0f), (vfloat)(size - 1.0f));
    const vint before = vmin(TO(int, inside), (vint)(size - 2));
    *fraction = inside - TO(float, before);
    return before;
}

INLINE vfloat along_curve(vfloat coord, global const float *curve, int size) {
    int points[LANES];
    float low[LANES], high[LANES];
    vfloat fraction;
    WRITE(int, private, points, point_before(coord, size, &fraction));
    FOR_EACH_LANE(lane) low[lane] = curve[points[lane]], high[lane] = curve[points[lane] + 1];
    return READ(float, private, low) * (1.0f - fraction) + READ(float, private, high) * fraction;
}

// The indices and weights of the corners that each lane blends.
typedef struct {
    int points[CORNERS][LANES];
    float weights[CORNERS][LANES];
} Corners;

INLINE void set_corner(private Corners *corners, int corner, vint point, vfloat weight) {
    WRITE(int, private, corners->points[corner], point);
    WRITE(float, private, corners->weights[corner], weight);
}

INLINE void find_corners(private Corners *corners, Pixels coord, int size) {
    const vint red = 1, green = size, blue = size * size, none = 0;
    vfloat r, g, b;
    const vint first = point_before(coord.first, size, &r) + point_before(coord.second, size, &g) * green +
                       point_before(coord.third, size, &b) * blue;
#if CORNERS == 1
    const vint step = TO(int, r + 0.5f) + TO(int, g + 0.5f) * green + TO(int, b + 0.5f) * blue;
    set_corner(corners, 0, first + step, (vfloat)(1.0f));
#elif CORNERS == 4
    // The tetrahedron's edges lead from the cell's first corner to its last, along the axes in the
    // order of falling fractions.
    const vfloat maximum = vmax(vmax(r, g), b), minimum = vmin(vmin(r, g), b);
    const vfloat middle = r + g + b - maximum - minimum;
    const vint last = first + red + green + blue;
    set_corner(corners, 0, first, 1.0f - maximum);
    const vint longest = select(select(blue, green, g == maximum), red, r == maximum);
    const vint shortest = select(select(red, green, g == minimum), blue, b == minimum);
    set_corner(corners, 1, first + longest, maximum - middle);
    set_corner(corners, 2, last - shortest, middle - minimum);
    set_corner(corners, 3, last, minimum);
#else
    UNROLL for (int i = 0; i < 8; i++) {
        const vint step = (i & 1 ? red : none) + (i & 2 ? green : none) + (i & 4 ? blue : none);
        const vfloat weight = (i & 1 ? r : 1.0f - r) * (i & 2 ? g : 1.0f - g) * (i & 4 ? b : 1.0f - b);
        set_corner(corners, i, first + step, weight);
    }
#endif
}

INLINE Pixels in_cube(Pixels coord, const Cube cube) {
    Corners corners;
    find_corners(&corners, coord, cube.size);
    // The points are fetched lane by lane. Their components are adjacent, so one load gets all
    // three.
    float sums[4 * LANES];
    UNROLL_ON_GPU for (int lane = 0; lane < LANES; lane++) {
        float4 sum = 0.0f;
        UNROLL for (int i = 0; i < CORNERS; i++) {
            sum += convert_float4(cube.points[corners.points[i][lane]]) * corners.weights[i][lane];
        }
        vstore4(sum, lane, sums);
    }
    vfloat v[4];
    UNROLL for (int i = 0; i < 4; i++) v[i] = READ(float, private, sums + i * LANES);
    const vfloat red_blue[2] = {EVENS(float, v[0], v[1]), EVENS(float, v[2], v[3])};
    const vfloat green[2] = {ODDS(float, v[0], v[1]), ODDS(float, v[2], v[3])};
    const Pixels result = {
        EVENS(float, red_blue[0], red_blue[1]) * cube.gain_offset.x + cube.gain_offset.y,
        EVENS(float, green[0], green[1]) * cube.gain_offset.x + cube.gain_offset.y,
        ODDS(float, red_blue[0], red_blue[1]) * cube.gain_offset.x + cube.gain_offset.y,
    };
    return result;
}

// A YUV colour can lie outside 0..1 in R'G'B'. This adds that excess back where the LUT maps the
// limit to itself, so that an identity LUT changes nothing. FADE is how fast the excess fades
// elsewhere.
INLINE vfloat with_excess(vfloat graded, vfloat original) {
    const vfloat inside = within_unit(graded), none = 0.0f;
    const vfloat below = original + inside * FADE, above = original - 1.0f - (1.0f - inside) * FADE;
    return inside + vmin(below, none) + vmax(above, none);
}

// `to_table_coords` maps R'G'B' to coordinates in the first LUT. If that is the 1D one, its entries
// are coordinates in the cube.
kernel void lut3d(PICTURE(out), PICTURE(in), float16 to_rgb, float16 to_table_coords, float16 to_codes,
                  global const ushort4 *points, int size, float2 gain_offset,
                  global const float *curves, int curve_size) {
    OPEN_PICTURE(out); OPEN_PICTURE(in);
    const Cube cube = {points, size, gain_offset};
    FOR_EACH_VECTOR(x, y, in.second) {
        Block block;
        load_block(&block, in, x, y);
        FOR_EACH_PIXEL(n) {
            const Pixels rgb = mapped(to_rgb, PIXEL(block, n));
            Pixels coord = {
                rgb.first * to_table_coords.s0 + to_table_coords.s3,
                rgb.second * to_table_coords.s5 + to_table_coords.s7,
                rgb.third * to_table_coords.sa + to_table_coords.sb,
            };
#if CURVES
            coord.first = along_curve(coord.first, curves, curve_size);
            coord.second = along_curve(coord.second, curves + curve_size, curve_size);
            coord.third = along_curve(coord.third, curves + 2 * curve_size, curve_size);
#endif
            const Pixels graded = in_cube(coord, cube);
            PIXEL(block, n).first = with_excess(graded.first, rgb.first);
            PIXEL(block, n).second = with_excess(graded.second, rgb.second);
            PIXEL(block, n).third = with_excess(graded.third, rgb.third);
        }
        store_block(out, x, y, block, to_codes);
    }
}
