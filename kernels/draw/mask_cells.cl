// The table is one row of numbers:
// - how many regions are filled, whatever the mode, and how many there are in all;
// - each region's `Cells`, with those to fill first;
// - for each row of units the index of its first span, and then the index at which the spans end;
// - the spans, each as its start, its end and its region.
#define FILLED_REGIONS(table) (table)[0]
#define ALL_REGIONS(table) (table)[1]
#define FIRST_SPANS(table) ((table) + 2 + 6 * ALL_REGIONS(table))

// A region's bounding box, divided evenly into cells. mask/layout.rs describes the units.
typedef struct {
    int2 corner, size, count;
} Cells;

// An initialiser. A function that returned the struct would compile to a hint that Oclgrind cannot run.
#define CELLS_OF(table, region) \
    {vload2(3 * (region) + 1, table), vload2(3 * (region) + 2, table), vload2(3 * (region) + 3, table)}

// The first sample of a cell, in a plane with `1 << shift` samples in a unit.
INLINE int2 cell_start(Cells cells, int2 cell, int2 shift) {
    return cells.corner + cell * cells.size / cells.count << shift;
}

// The cell that holds a sample, or the nearest.
INLINE int2 cell_at(Cells cells, int2 position, int2 shift) {
    const int2 unit = clamp((position >> shift) - cells.corner, (int2)(0), cells.size - 1);
    return ((unit + 1) * cells.count - 1) / cells.size;
}

// The quadratic B-spline, for a `distance` that is not negative.
#define SPLINE(distance, greater, T)                                                   \
    (0.5f * greater(1.5f - distance, (T)(0.0f)) * greater(1.5f - distance, (T)(0.0f)) - \
     1.5f * greater(0.5f - distance, (T)(0.0f)) * greater(0.5f - distance, (T)(0.0f)))

// Gives each lane the mean of its cell.
INLINE vfloat pixelated(Cells cells, global const float *means, int x, int y, int2 shift) {
    const int2 last = cell_at(cells, (int2)(x + LANES - 1, y), shift);
    vfloat result = 0.0f;
    for (int2 cell = cell_at(cells, (int2)(x, y), shift); cell.x <= last.x; cell.x++) {
        const vfloat mean = means[cell.y * cells.count.x + cell.x];
        result = x + lane_numbers() >= cell_start(cells, cell, shift).x ? mean : result;
    }
    return result;
}

// Gives each lane its point on a smooth surface over the cells' means.
INLINE vfloat blurred(Cells cells, global const float *means, int x, int y, int2 shift) {
    const float2 scale = convert_float2(cells.count) / convert_float2(cells.size << shift);
    // Here cell `i` reaches from `i` to `i + 1`.
    const float2 at = (convert_float2((int2)(x, y) - (cells.corner << shift)) + 0.5f) * scale;
    const vfloat across = at.x + TO(float, lane_numbers()) * scale.x;
    vfloat result = 0.0f;
    for (int column = (int)at.x - 1; column <= (int)(at.x + (LANES - 1) * scale.x) + 1; column++) {
        float value = 0;
        for (int row = (int)at.y - 1; row <= (int)at.y + 1; row++) {
            const float distance = fabs(at.y - (row + 0.5f));
            const int cell = clamp_index(row, cells.count.y) * cells.count.x + clamp_index(column, cells.count.x);
            value += SPLINE(distance, fmax, float) * means[cell];
        }
        const vfloat distance = vmax(across - (column + 0.5f), (column + 0.5f) - across);
        result += SPLINE(distance, vmax, vfloat) * value;
    }
    return result;
}
