! The body of a kernel for dot products between the points of a panel, stored one after another, and
! each listed point. gfortran uses a dot-product instruction only for a sum into a scalar, so the
! loop over columns is outside the unrolled ones.
integer, intent(in) :: vectors  !< In a point
integer, intent(in) :: used     !< Points of the panel that are no padding
integer, intent(in) :: count    !< A multiple of dot_points
integer(digit), intent(in) :: panel(vectors * (vector_bits / bits), lanes)
integer(digit), intent(in), contiguous :: points(:, :)
integer, intent(in) :: listed(count)
integer(int32), intent(inout) :: dots(lanes, count)

integer(int32) :: total(4, dot_points), value
integer :: done, before, column, point, lane

!GCC$ unroll 1
do before = 0, used - 1, 4
    do done = 0, count - 1, dot_points
        total = 0
        do column = 1, size(panel, 1)
            !GCC$ unroll 4
            do point = 1, dot_points
                value = points(column, listed(done + point))
                if (bits == 8) value = iand(value, maskr(8))  ! VNNI takes one side unsigned
                !GCC$ unroll 4
                do lane = 1, 4
                    total(lane, point) = total(lane, point) + value * panel(column, before + lane)
                end do
            end do
        end do
        !GCC$ unroll 4
        do point = 1, dot_points
            !GCC$ unroll 4
            do lane = 1, 4
                dots(before + lane, done + point) = total(lane, point)
            end do
        end do
    end do
end do
