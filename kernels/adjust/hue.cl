#include "adjust/sixteenths.cl"

#if INPUTS == 1

// Adds `lift` to luma.
INLINE void POINTWISE(private vint *v, int x, int y, int lift) {
    v[0] = USES_SIXTEENTHS ? as_byte_code(TO(short, v[0]) + (short)lift) : as_code(v[0] + lift);
}

#else

// Rotates U and V. `turn` holds the cosine and the sine of the angle, each times the saturation.
INLINE void POINTWISE(private vint *v, int x, int y, float2 turn) {
    const vint chroma[2] = {v[0], v[1]};
    UNROLL for (int i = 0; i < 2; i++) {
        const float own = turn.x, other = i ? turn.y : -turn.y;
        const float offset = (1 << (DEPTH - 1)) * (1 - own - other);
#if USES_SIXTEENTHS
        const vushort sum = scaled_codes(chroma[i], own) + scaled_codes(chroma[1 - i], other);
        v[i] = as_byte_code(rounded_sum(sum, offset));
#else
        v[i] = as_code(TO(float, chroma[i]) * own + (TO(float, chroma[1 - i]) * other + (offset + 0.5f)));
#endif
    }
}

#endif
