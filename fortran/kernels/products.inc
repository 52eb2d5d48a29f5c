! The body of a kernel of module products, for reals of kind `rp` and panels of `width` centres.
integer, intent(in) :: length, places
integer, intent(in) :: count  !< A multiple of product_rows
real(rp), intent(in) :: panels(width, length + 1, places / width)  !< -2c, and then |c|^2
real(rp), intent(in) :: points(length, count)
real(rp), intent(out) :: lengths(count)  !< Each point's |x|^2
real(rp), intent(out) :: squares(width, places / width, count)

real(rp) :: total(width, product_rows), sums(product_rows)
integer :: panel, done, passed, columns, column, point, lane

lengths = 0
do done = 0, count - 1, product_rows
    do passed = 0, length - 1, stretch
        sums = 0
        do column = passed + 1, min(passed + stretch, length)
            !GCC$ unroll 8
            do point = 1, product_rows
                sums(point) = sums(point) + points(column, done + point)**2
            end do
        end do
        lengths(done + 1:done + product_rows) = lengths(done + 1:done + product_rows) + sums
    end do
end do
do panel = 1, size(panels, 3)
    do passed = 0, length - 1, stretch
        columns = min(stretch, length - passed)
        do done = 0, count - 1, product_rows
            include "tile.inc"
            if (passed == 0) then
                !GCC$ unroll 8
                do point = 1, product_rows
                    !$omp simd
                    do lane = 1, width
                        squares(lane, panel, done + point) = total(lane, point) &
                            + panels(lane, length + 1, panel) + lengths(done + point)
                    end do
                end do
                cycle
            end if
            !GCC$ unroll 8
            do point = 1, product_rows
                !$omp simd
                do lane = 1, width
                    squares(lane, panel, done + point) = squares(lane, panel, done + point) &
                        + total(lane, point)
                end do
            end do
        end do
    end do
end do
contains
pure real(rp) function term(lane, point, column)
    integer, intent(in) :: lane, point, column

    term = panels(lane, passed + column, panel) * points(passed + column, done + point)
end function term
