#include "draw/mask_cells.cl"

// Replaces the samples in each of this row's spans. The tables are those of mask/layout.rs.
// `mode` is 0 to fill with `colour`, 1 to blur and 2 to pixelate.
INLINE void POINTWISE(private vint *v, int x, int y, const Plane means, global const int *regions,
                      global const int *first_spans, global const int *spans, int2 shift, int mode,
                      int colour) {
    vsample result = TO(SAMPLE, v[0]);
    for (int span = first_spans[y >> shift.y]; span < first_spans[(y >> shift.y) + 1]; span++) {
        const int start = (spans[3 * span] << shift.x) - x, end = (spans[3 * span + 1] << shift.x) - x;
        if (start >= LANES || end <= 0) continue;
        vsample cover = (vsample)((sample)colour);
        if (mode != 0) {
            const Cells cells = CELLS_OF(regions, spans[3 * span + 2]);
            global const float *own = ROW(float, means, spans[3 * span + 2]);
            const vfloat value = mode == 1 ? blurred(cells, own, x, y, shift) : pixelated(cells, own, x, y, shift);
            cover = TO(SAMPLE, as_code(value + 0.5f));
        }
        const vsample lane = TO(SAMPLE, lane_numbers());
        result = (lane >= (sample)max(start, 0)) & (lane < (sample)min(end, LANES)) ? cover : result;
    }
    v[0] = TO(int, result);
}
