#include "draw/mask_cells.cl"

// Replaces the samples in each of this row's spans.
// `mode` is 0 to fill with `colour`, 1 to blur and 2 to pixelate.
INLINE void POINTWISE(private vint *v, int x, int y, const Plane means, const Plane layout, int2 shift,
                      int mode, int colour) {
    global const int *table = ROW(int, layout, 0), *first_spans = FIRST_SPANS(table);
    vsample result = TO(SAMPLE, v[0]);
    for (int span = first_spans[y >> shift.y]; span < first_spans[(y >> shift.y) + 1]; span += 3) {
        const int start = (table[span] << shift.x) - x, end = (table[span + 1] << shift.x) - x;
        if (start >= LANES || end <= 0) continue;
        vsample cover = (vsample)((sample)colour);
        const int region = table[span + 2];
        if (region >= FILLED_REGIONS(table)) {
            const Cells cells = CELLS_OF(table, region);
            global const float *own = ROW(float, means, region - FILLED_REGIONS(table));
            const vfloat value = mode == 1 ? blurred(cells, own, x, y, shift) : pixelated(cells, own, x, y, shift);
            cover = TO(SAMPLE, as_code(value + 0.5f));
        }
        const vsample lane = TO(SAMPLE, lane_numbers());
        result = (lane >= (sample)max(start, 0)) & (lane < (sample)min(end, LANES)) ? cover : result;
    }
    v[0] = TO(int, result);
}
