// Raising one flag together is a note (1). It is an error if a single value differs (2), or if it is read (3).
//@ buffer x: int[128] read_only = i
//@ buffer found: int[1] = 0
//@ launch: search(x, found) global=128 local=32
//@ expect found = 1
kernel void search(global const int *x, global int *found) {
    int value = x[get_global_id(0)];
    if (BUG == 3 && *found)
        return;
    if (value % 8 == 0 && BUG)
        *found = BUG == 2 && value == 72 ? 2 : 1; //~[1] race note x15 "with the same value"
    //~[2]^ race "is written while another work-item writes it"
    //~[3]^^ race "is written while another work-item reads it"
    else if (value % 8 == 0)
        atomic_or(found, 1);
}
