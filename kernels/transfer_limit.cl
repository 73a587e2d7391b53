// The least work that still makes each output depend on its input.
kernel void negate(global uint4 *out, global const uint4 *in, uint count) {
    const size_t index = get_global_id(0);
    if (index < count) out[index] = ~in[index];
}
