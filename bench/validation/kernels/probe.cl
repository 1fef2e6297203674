/* Not part of the corpus: shows which group shape the driver picks when it is given none. */
__kernel void report_shape(__global int *shape) {
    if (get_global_id(0) + get_global_id(1) + get_global_id(2) == 0)
        for (int axis = 0; axis < 3; axis++)
            shape[axis] = get_local_size(axis);
}
