#include "neural/widened.cl"

// Takes a component and its matte, and puts it over a backdrop: samples, or one lane of a widened plane.
INLINE void POINTWISE(private vint *v, int x, int y, const Plane backdrop, int lane, float scale) {
    const vfloat behind = IS_WIDENED ? load_widened(backdrop, lane, x, y, scale) * PEAK : TO(float, LOAD(SAMPLE, backdrop, x, y));
    v[0] = as_code(behind + (TO(float, v[0]) - behind) * (TO(float, v[1]) * (1.0f / PEAK)) + 0.5f);
}
