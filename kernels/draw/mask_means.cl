#include "draw/mask_cells.cl"
#include "reduction.cl"

// A work-group finds the mean of one cell. `means` has a row for each region that is not filled.
kernel void mask_means(PLANE(means), PLANE(in), PLANE(layout), int2 shift) {
    OPEN(means); OPEN(in); OPEN(layout);
    global const int *table = ROW(int, layout, 0);
    const int index = get_group_id(0), row = get_group_id(1), region = FILLED_REGIONS(table) + row;
    int2 start = 0, end = 0;
    if (region < ALL_REGIONS(table)) {
        const Cells cells = CELLS_OF(table, region);
        if (index < cells.count.x * cells.count.y) {
            const int2 cell = (int2)(index % cells.count.x, index / cells.count.x);
            start = cell_start(cells, cell, shift);
            end = min(cell_start(cells, cell + 1, shift), (int2)(in.width, in.height));
        }
    }
    vfloat sums = 0.0f;
    for (int y = start.y + get_local_id(1); y < end.y; y += get_local_size(1)) {
        vint sum = 0;
        for (int x = start.x + get_local_id(0) * LANES; x < end.x; x += get_local_size(0) * LANES) {
            sum += x + lane_numbers() < end.x ? TO(int, load(in, x, y)) : (vint)(0);
        }
        sums += TO(float, sum);
    }
    Totals totals = NO_TOTALS;
    FOLD_LANES(float, sums, totals.x, PLUS);
    REDUCE_GROUP(totals);
    const int area = (end.x - start.x) * (end.y - start.y);
    if (item_in_group() == 0) ROW(float, means, row)[index] = (float)totals.x / max(area, 1);
}
