// Convolves a picture's gray values, and stores the sum plus 32768 in 16 bits.
//
// EACH_TAP(X) calls X(dx, dy, weight), and the sum's lanes have the type SUM.

#include "neighbourhood/gray_window.cl"

#define ADD_TAP(dx, dy, weight) sum += TO(SUM, AT(dx, dy)) * (SUM)(weight);

#define FROM_short(sum) (TO(ushort, sum) + (vushort)(32768))
#define FROM_int(sum) TO(ushort, vclamp(sum, (vint)(-32768), (vint)(32767)) + 32768)
#define FROM_float(sum) TO(ushort, TO(int, vclamp(sum + 32768.5f, (vfloat)(0.0f), (vfloat)(65535.0f))))

kernel void grayconv(PLANE(out), COLOURS, int2 box_size) {
    OPEN(out); OPEN_COLOURS;
    const int2 corner = box_size * (int2)(get_group_id(0), get_group_id(1));
    const int4 box = (int4)(corner, min(corner + box_size, (int2)(out.width, out.height)));
    FOR_EACH_WINDOW(w, box) {
        JOIN(v, SUM) sum = 0;
        EACH_TAP(ADD_TAP)
        STORE(ushort, out, w.x, w.y, JOIN(FROM_, SUM)(sum));
    }
}
