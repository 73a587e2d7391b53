#include "adjust/intensity.cl"

// `gains` has a row for each result. `amount` is how far the colours go back to their intensity.
INLINE void POINTWISE(private vint *v, int x, int y, float16 gains, int measure, float amount) {
    const float4 rows[4] = {gains.s0123, gains.s4567, gains.s89ab, gains.scdef};
    vfloat in[4], out[4];
    UNROLL for (int i = 0; i < INPUTS; i++) in[i] = TO(float, v[i]);
    UNROLL for (int i = 0; i < INPUTS; i++) {
        out[i] = in[0] * rows[i].x + in[1] * rows[i].y + in[2] * rows[i].z;
        if (INPUTS > 3) out[i] += in[3] * rows[i].w;
    }
    if (measure != NO_INTENSITY) {
        const vfloat gain = preserving_gain(measure, in, out);
        UNROLL for (int i = 0; i < 3; i++) {
            out[i] += (vclamp(out[i], (vfloat)(0.0f), (vfloat)(PEAK)) * gain - out[i]) * amount;
        }
    }
    UNROLL for (int i = 0; i < INPUTS; i++) v[i] = as_code(out[i] + 0.5f);
}
