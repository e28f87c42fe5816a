from .state cimport Columns, Frame, Plan, Task, Work


cdef Frame* new_frame(
    const Plan* plan, Py_ssize_t n_rows, size_t extra_bytes, char** extra
) except NULL nogil
cdef void drop_frame(Frame* frame, const void* keeper) noexcept nogil
cdef int rehouse(const Plan* plan, Task* task, const void* keeper) except -1 nogil
cdef int renumber_borrowed(Work* work, Columns columns) except -1 nogil


cdef inline void hold_frame(Frame* frame, const void* keeper) noexcept nogil:
    # Another thread's frame outlives this thread's task, and needs no count.
    if frame.keeper == keeper:
        frame.n_users += 1
