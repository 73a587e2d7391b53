// `colorkey` and `chromakey`: each pixel's alpha follows from its distance to a key colour.
//
// `ramp` is the distance up to which a pixel is transparent, and the slope from there to opaque.

#include "colour.cl"

INLINE vfloat length_of(Pixels p) {
    return sqrt(p.first * p.first + p.second * p.second + p.third * p.third);
}

// Returns alpha minus 0.5, so that the rounding in `store_patch` rounds it down.
INLINE vfloat opacity(vfloat distance, float2 ramp) {
    return within_unit((distance - ramp.x) * ramp.y) * (float)PEAK - 0.5f;
}

// `key` is R'G'B' in 0..1.
kernel void colorkey(PLANE(alpha), PICTURE(in), float2 ramp, float16 to_rgb, float4 key) {
    OPEN(alpha); OPEN_PICTURE(in);
    FOR_EACH_VECTOR(x, y, in.second) {
        Block block;
        load_block(&block, in, x, y);
        Patch patch;
        FOR_EACH_IN_PATCH(row, column) {
            const Pixels rgb = mapped(to_rgb, block.at[row][column]);
            const Pixels apart = {
                within_unit(rgb.first) - key.x,
                within_unit(rgb.second) - key.y,
                within_unit(rgb.third) - key.z,
            };
            patch.at[row][column] = opacity(length_of(apart), ramp);
        }
        store_patch(alpha, x, y, patch);
    }
}

// `from_key` maps a pixel to its chroma minus the key's. The distance is averaged over 3x3 pixels.
kernel void chromakey(PLANE(alpha), PICTURE(in), float2 ramp, float16 from_key) {
    OPEN(alpha); OPEN_PICTURE(in);
    FOR_EACH_VECTOR(x, y, in.second) {
        vfloat distances[3][3];
        UNROLL for (int i = 0; i < 9; i++) {
            const int near_x = x + i % 3 - 1, near_y = y + i / 3 - 1;
            const Pixels near = {
                // Only RGB needs its first plane, and RGB is never subsampled.
                HSUB == 1 ? load_as_float(in.first, near_x, near_y) : (vfloat)(0.0f),
                load_as_float(in.second, near_x, near_y),
                load_as_float(in.third, near_x, near_y),
            };
            const vfloat u = weighted(from_key.s4567, near), v = weighted(from_key.s89ab, near);
            distances[i / 3][i % 3] = sqrt(u * u + v * v);
        }
        Patch patch;
        FOR_EACH_IN_PATCH(row, column) {
            vfloat sum = 0.0f;
            UNROLL for (int i = 0; i < 9; i++) {
                sum += distances[(row + i / 3 - 1 + VSUB) / VSUB][(column + i % 3 - 1 + HSUB) / HSUB];
            }
            patch.at[row][column] = opacity(sum * (1.0f / 9), ramp);
        }
        store_patch(alpha, x, y, patch);
    }
}
