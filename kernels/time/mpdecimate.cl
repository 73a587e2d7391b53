// Decides whether a frame is kept. That depends on the last frame that was, so the device decides
// by itself, and the host only learns the outcome.

#include "reduction.cl"

// `run` counts the frames that have been dropped in a row, or if negative those that have been
// kept. `totals` has the `changed_windows` of each component in turn, `bands` rows for each.
kernel void judge(PLANE(run), PLANE(earlier), PLANE(totals), int bands, int4 max_changed, int max_gap,
                  int max_run, int is_fresh) {
    OPEN(run); OPEN(earlier); OPEN(totals);
    if (get_global_id(0) > 0 || get_global_id(1) > 0) return;
    const int before = is_fresh ? 0 : *ROW(int, earlier, 0);
    const int allowed[4] = {max_changed.x, max_changed.y, max_changed.z, max_changed.w};
    bool is_kept = is_fresh || (max_run > 0 && before >= max_run) || (max_run < 0 && before - 1 > max_run);
    for (int component = 0; component < totals.height / bands; component++) {
        Totals all = NO_TOTALS;
        for (int band = 0; band < bands; band++) all = combined(all, load_totals(totals, component * bands + band));
        is_kept |= all.x > allowed[component] || all.w > max_gap;
    }
    *ROW(int, run, 0) = is_kept ? min(-1, sub_sat(before, 1)) : max(1, add_sat(before, 1));
}
