// Interpolates one lane of a plane that `widen` has made. It has `scale` rows for each of the picture's.
INLINE vfloat load_widened(const Plane widened, int lane, int x, int y, float scale) {
    const float place = (y + 0.5f) * scale + 0.5f;
    const int after = place, rows = widened.height / 4;
    const vfloat before = LOAD(float, widened, x, 4 * clamp_index(after - 1, rows) + lane);
    return before + (LOAD(float, widened, x, 4 * clamp_index(after, rows) + lane) - before) * (place - after);
}
