! The body of each `take`, which Fortran cannot make generic in type and rank.
type(arena), intent(inout) :: memory
integer(int64), intent(in) :: extents(rank(array))

call c_f_pointer(claim(memory, storage_size(array), extents), array, extents)
