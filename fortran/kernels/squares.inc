! The body of a kernel for squared distances between the `width` points in a panel's lanes and each
! listed point, `height` of them at a time. Direct differences do not cancel as the dot-product form
! does, and run as fast on CPUs with separate add units.
integer, intent(in) :: columns
integer, intent(in) :: count  !< A multiple of height
real(sp), intent(in) :: panel(width, columns)
real(sp), intent(in), contiguous :: points(:, :)
integer, intent(in) :: listed(count)
real(sp), intent(out) :: squares(width, count)

real(sp) :: total(width, height)
integer :: done, column, point, lane

do done = 0, count - 1, height
    include "tile.inc"
    !GCC$ unroll 8
    do point = 1, height
        !$omp simd
        do lane = 1, width
            squares(lane, done + point) = total(lane, point)
        end do
    end do
end do
contains
pure real(sp) function term(lane, point, column)
    integer, intent(in) :: lane, point, column

    term = (panel(lane, column) - points(column, listed(done + point)))**2
end function term
