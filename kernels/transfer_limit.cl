// The cheapest kernel whose output still depends on its input, for measuring transfers alone.
kernel void negate(global uint4 *out, global const uint4 *in, uint count) {
    const size_t index = get_global_id(0);
    if (index < count) out[index] = ~in[index];
}
