#include "neural/widened.cl"

// Takes a component and its matte, and puts it over a backdrop: samples, or one lane of a widened plane.
// The matte is multiplied by `gain`.
INLINE void POINTWISE(private vint *v, int x, int y, const Plane backdrop, int lane, float gain, float scale) {
    const vfloat behind = IS_WIDENED ? load_widened(backdrop, lane, x, y, scale) * PEAK : TO(float, LOAD(SAMPLE, backdrop, x, y));
    v[0] = as_code(behind + (TO(float, v[0]) - behind) * vmin(TO(float, v[1]) * (gain / PEAK), (vfloat)(1.0f)) + 0.5f);
}
