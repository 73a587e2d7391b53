#include "gather.cl"

// Replaces samples by the mean of the four at plus and minus `offsets`, which holds a pair of shorts for
// each place. The inputs are the first of `a` to `d`, and change only where all of them are flat.
INLINE void POINTWISE(private vint *v, int x, int y, const Plane offsets, const Plane a, const Plane b,
                      const Plane c, const Plane d, int4 thresholds, int compares_mean) {
    const vint pair = LOAD(int, offsets, x, y), dx = pair << 16 >> 16, dy = pair >> 16;
    const Plane planes[4] = {a, b, c, d};
    const int limits[4] = {thresholds.x, thresholds.y, thresholds.z, thresholds.w};
    const vint column = lane_numbers() + x;
    vint means[INPUTS], is_flat = -1;
    UNROLL for (int i = 0; i < INPUTS; i++) {
        vint sum = 0, low = PEAK, high = 0;
        UNROLL for (int corner = 0; corner < 4; corner++) {
            const vint near = GATHER_AT(SAMPLE, planes[i], corner & 1 ? column - dx : column + dx,
                                        corner & 2 ? y - dy : y + dy);
            sum += near, low = vmin(low, near), high = vmax(high, near);
        }
        means[i] = sum >> 2;
        if (compares_mean) low = high = means[i];
        is_flat &= vmax(high - v[i], v[i] - low) < limits[i];
    }
    UNROLL for (int i = 0; i < INPUTS; i++) v[i] = is_flat ? means[i] : v[i];
}
