// A selection network as a stencil. The host defines NETWORK as a list of TAP, LOW and HIGH calls.
// Each defines a wire, from a sample or from two earlier wires. RESULT names the wire that holds
// the answer.

#define TAP(wire, dx, dy) const vsample wire = AT(dx, dy);
#define LOW(wire, a, b) const vsample wire = vmin(a, b);
#define HIGH(wire, a, b) const vsample wire = vmax(a, b);

INLINE vsample STENCIL(const Window w) {
    NETWORK
    return RESULT;
}

#undef TAP
#undef LOW
#undef HIGH
