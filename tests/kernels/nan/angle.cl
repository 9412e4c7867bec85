// Rounding takes a cosine past one, in doubles and inside a function. A struct carries the result out.
//@ checks: all
//@ buffer cosines: double[4] = i == 2 ? 1.0000000000000002 : 1
//@ buffer out: double[8] = 0
//@ launch: angles(cosines, out) global=4
//@ expect out = 0
typedef struct { int id; double angle; } Result;

double angle(double cosine) {
    return acos(BUG ? cosine : fmin(cosine, 1)); //~ nan "`acos(1.0000000000000002)`" "`out[2]`"
}

kernel void angles(global const double *cosines, global Result *out) {
    Result result = {0, angle(cosines[get_global_id(0)])}; //~ related "called from"
    out[get_global_id(0)] = result;
}
