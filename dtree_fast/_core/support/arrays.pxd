# From NumPy arrays to pointers.

cdef inline const void* address(const unsigned char[::1] raw) noexcept:
    return &raw[0] if raw.shape[0] else NULL


cdef inline const void* pin(list owner, array, dtype) except? NULL:
    """The address of an array's items, valid as long as `owner` lives. None gives NULL."""
    if array is None:
        return NULL
    if array.dtype != dtype or not (array.flags.c_contiguous and array.flags.aligned):
        array = array.astype(dtype, order="C")
    owner.append(array)
    return address(array.reshape(-1).view("u1"))
