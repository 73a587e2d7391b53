// Helpers for kernels that need a pixel's three components together.
//
// Such a kernel loops over the vectors of a chroma plane. The host defines HSUB and VSUB, the
// horizontal and vertical chroma subsampling (1 or 2), and OUT_DEPTH, the bit depth that
// `store_result` writes. If it defines DITHER as 1, results are stored with dither.

#include "dither.cl"

#if OUT_DEPTH > 8
#define RESULT ushort
#else
#define RESULT uchar
#endif
typedef JOIN(v, RESULT) vresult;
#define store_result JOIN(store_, RESULT)

// Rounds half up and saturates to OUT_DEPTH bits. `v` must fit an int.
INLINE vresult as_result(vfloat v) {
    return TO(RESULT, vclamp(TO(int, v + 0.5f), (vint)(0), (vint)((1 << OUT_DEPTH) - 1)));
}

// As `as_result`, for the samples that `dither` takes these arguments for.
INLINE vresult as_result_at(vfloat v, int x, int step, int phase, int y) {
#if DITHER
    v += dither(x, step, phase, y);
#endif
    return as_result(v);
}

// Rounds and stores a vector.
INLINE void store_floats(const Plane plane, int x, int y, vfloat v) {
    store_result(plane, x, y, as_result_at(v, x, 1, 0, y));
}

INLINE vfloat within_unit(vfloat v) {
    return vclamp(v, (vfloat)(0.0f), (vfloat)(1.0f));
}

// ---- Pixels ----

// A vector of pixels, as Y, U and V or as R, G and B.
typedef struct {
    vfloat first, second, third;
} Pixels;

// Applies one row of a colour matrix: three gains and an offset. The first component is added last,
// so that pixels with the same chroma share the rest of the sum.
INLINE vfloat weighted(float4 row, Pixels p) {
    return p.first * row.x + (p.second * row.y + (p.third * row.z + row.w));
}

// Applies a colour matrix, as `Affine::argument` packs it on the host.
INLINE Pixels mapped(float16 map, Pixels p) {
    const Pixels result = {weighted(map.s0123, p), weighted(map.s4567, p), weighted(map.s89ab, p)};
    return result;
}

// ---- Pictures ----
//
// A kernel takes three planes as `PICTURE(name)`, and `OPEN_PICTURE(name)` makes the variable.

typedef struct {
    Plane first, second, third;
} Picture;

#define PICTURE(name) PLANE(name##0), PLANE(name##1), PLANE(name##2)
#define OPEN_PICTURE(name)                       \
    OPEN(name##0); OPEN(name##1); OPEN(name##2); \
    const Picture name = {name##0, name##1, name##2}

// ---- Patches and blocks ----
//
// A patch holds the samples of a full-size plane that lie over one vector of chroma samples. Lane
// `i` of `at[row][column]` belongs to the chroma sample (x + i, y).

typedef struct {
    vfloat at[VSUB][HSUB];
} Patch;

#define FOR_EACH_IN_PATCH(row, column)          \
    UNROLL for (int row = 0; row < VSUB; row++) \
        UNROLL for (int column = 0; column < HSUB; column++)

INLINE Patch load_patch(const Plane plane, int x, int y) {
    Patch patch;
    UNROLL for (int row = 0; row < VSUB; row++) {
        const vsample left = load(plane, x * HSUB, y * VSUB + row);
#if HSUB == 1
        patch.at[row][0] = TO(float, left);
#else
        const vsample right = load(plane, x * 2 + LANES, y * VSUB + row);
        patch.at[row][0] = TO(float, EVENS(SAMPLE, left, right));
        patch.at[row][1] = TO(float, ODDS(SAMPLE, left, right));
#endif
    }
    return patch;
}

// Rounds and stores a patch. Where the plane has an odd size, samples outside it are skipped.
INLINE void store_patch(const Plane plane, int x, int y, const Patch patch) {
    UNROLL for (int row = 0; row < VSUB; row++) {
        const int line = y * VSUB + row;
        if (line >= plane.height) continue;
#if HSUB == 1
        store_floats(plane, x, line, patch.at[row][0]);
#else
        const vresult evens = as_result_at(patch.at[row][0], x, 2, 0, line);
        const vresult odds = as_result_at(patch.at[row][1], x, 2, 1, line);
        vresult left = evens, right = evens;
        left.even = evens.lo, left.odd = odds.lo;
        right.even = evens.hi, right.odd = odds.hi;
        store_result(plane, x * 2, line, left);
        if (x * 2 + LANES < plane.width) store_result(plane, x * 2 + LANES, line, right);
#endif
    }
}

// A block holds the whole pixels over one vector of chroma samples. Loading repeats the chroma and
// storing averages it, so an unchanged block is stored exactly as it was, whatever its siting.
typedef struct {
    Pixels at[VSUB][HSUB];
} Block;

// FOR_EACH_PIXEL loops over the `PIXEL`s of a block, and is meant for long loop bodies. It is
// unrolled only on a GPU, which could not keep the block in registers otherwise.
#if CPU_SCHEDULE
#define UNROLL_ON_GPU _Pragma("nounroll")
#else
#define UNROLL_ON_GPU UNROLL
#endif
#define FOR_EACH_PIXEL(n) UNROLL_ON_GPU for (int n = 0; n < VSUB * HSUB; n++)
#define PIXEL(block, n) (block).at[(n) / HSUB][(n) % HSUB]

// The block is not returned by value, because that compiles to a hint that Oclgrind cannot run.
INLINE void load_block(private Block *block, const Picture picture, int x, int y) {
    const Patch luma = load_patch(picture.first, x, y);
    Pixels pixels;
    pixels.second = load_as_float(picture.second, x, y);
    pixels.third = load_as_float(picture.third, x, y);
    FOR_EACH_IN_PATCH(row, column) {
        pixels.first = luma.at[row][column];
        block->at[row][column] = pixels;
    }
}

// `to_codes` maps the block's pixels to the picture's code values.
INLINE void store_block(const Picture picture, int x, int y, const Block block, float16 to_codes) {
    const float weight = 1.0f / (HSUB * VSUB);
    Patch luma;
    Pixels mean = {(vfloat)(0.0f), (vfloat)(0.0f), (vfloat)(0.0f)};
    FOR_EACH_IN_PATCH(row, column) {
        const Pixels pixels = block.at[row][column];
        luma.at[row][column] = weighted(to_codes.s0123, pixels);
        mean.first += pixels.first * weight;
        mean.second += pixels.second * weight;
        mean.third += pixels.third * weight;
    }
    store_patch(picture.first, x, y, luma);
    store_floats(picture.second, x, y, weighted(to_codes.s4567, mean));
    store_floats(picture.third, x, y, weighted(to_codes.s89ab, mean));
}
