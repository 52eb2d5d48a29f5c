! Fills some rows of a table of kind `rp`, with the host's kernel square_all.
type(expansion), intent(in) :: self
type(dataset), intent(in) :: data
real(dp), intent(in), contiguous :: centers(:, :)
integer(int64), intent(in) :: first, last
integer, intent(in) :: thread
logical, intent(in) :: rooted  !< Or else the table holds half squares
real(rp), intent(inout), contiguous :: table(:, :)

!> Terms that underflow cost no digits of a square above this.
real(rp), parameter :: smallest = tiny(table) / epsilon(table)
!> A square within this factor of the least may be less than it.
real(rp), parameter :: close = 1 + max(1.0e-6_rp, 1000 * epsilon(table))
real(rp), pointer, contiguous :: panels(:), scratch(:, :)
integer(int64) :: start, split

split = cached_rows * int(data%columns, int64)
call c_f_pointer(self%panels, panels, [(data%columns + 1_int64) * self%places])
call c_f_pointer(self%scratch, scratch, &
    [split + cached_rows * int(self%places, int64), int(thread, int64)])
do start = first, last, cached_rows
    call fill_block(start - 1, int(min(last - start + 1, int(cached_rows, int64))), &
        scratch(:split, thread), scratch(split + 1:, thread))
end do
contains
subroutine fill_block(done, count, points, squares)
    integer(int64), intent(in) :: done
    integer, intent(in) :: count
    real(rp), intent(out) :: points(data%columns, cached_rows), squares(self%places, cached_rows)

    real(rp) :: lengths(cached_rows)
    integer :: entry, padded

    padded = count + modulo(-count, product_rows)
    do entry = 1, count
        call shift(data%columns, data%x(:, done + entry), scale_of(data, done + entry), &
            self%origin, points(:, entry))
    end do
    points(:, count + 1:padded) = 0
    call square_all(data%columns, self%places, padded, panels, points, lengths, squares)
    do entry = 1, count
        call report_row(done + entry, lengths(entry), squares(:, entry), table(:, done + entry))
    end do
end subroutine fill_block

pure subroutine shift(columns, values, factor, origin, point)
    integer, intent(in) :: columns
    real(wp), intent(in) :: values(columns)
    real(dp), intent(in) :: factor, origin(columns)
    real(rp), intent(out) :: point(columns)

    point = real(values * factor - origin, rp)
end subroutine shift

pure subroutine report_row(row, length, squares, distances)
    integer(int64), intent(in) :: row
    real(rp), intent(in) :: length
    real(rp), intent(inout) :: squares(self%places)
    real(rp), intent(out) :: distances(size(centers, 2))

    real(dp) :: square(1)
    real(rp) :: trusted, least
    integer :: center

    if (.not. length < safe_share * huge(length)) squares(:size(distances)) = 0
    ! In one loop, so that the search for the least costs nothing beside the roots.
    least = huge(least)
    do center = 1, size(distances)
        distances(center) = merge(sqrt(squares(center)), squares(center) / 2, rooted)
        least = min(least, squares(center))
    end do
    trusted = cancelled * length + smallest
    if (.not. least > trusted) then
        do center = 1, size(distances)
            if (squares(center) > trusted) cycle
            square = quick_square(data, row, centers(:, center))
            squares(center) = real(square(1), rp)
            distances(center) = reported(square(1))
        end do
        least = minval(squares)
    end if
    least = least * close + smallest
    if (count(squares <= least) == 1) return
    do center = 1, size(distances)
        if (.not. squares(center) <= least) cycle
        call exact_squares(data, row, centers, [center], square)
        distances(center) = reported(square(1))
    end do
end subroutine report_row

pure real(rp) function reported(square)
    real(dp), intent(in) :: square

    reported = real(merge(sqrt(square), square / 2, rooted), rp)
end function reported
