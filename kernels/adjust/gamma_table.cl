// Fills `eq`'s table, which has a column for each code value. It is computed on the device because it
// may change with each frame. `curve` holds a gain, an offset, the gamma's exponent and its weight.
kernel void gamma_table(PLANE(table), float4 curve) {
    OPEN(table);
    const int code = get_global_id(0);
    if (code > PEAK || get_global_id(1) > 0) return;
    const float level = clamp((code * curve.x + curve.y) / PEAK, 0.0f, 1.0f);
    const float bent = level + (powr(level, curve.z) - level) * curve.w;
    ROW(sample, table, 0)[code] = (sample)(min(bent, 1.0f) * PEAK + 0.5f);
}
