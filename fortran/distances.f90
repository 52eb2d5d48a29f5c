!> Distances in float64.
!>
!> "Exact" means as AS 136 computes them: columns summed in order, without fused multiply-add.
!> They have the same bits on every CPU, and only they may settle a close call. "Quick" ones are
!> summed in any order, and serve bounds and clear cases.
module distances
    use datasets, only: dataset
    use kinds, only: dp, int64, wp
    implicit none (type, external)
    private
    public :: exact_squares, exact_costs, exact_tiles, quick_squares, quick_square_between

    !> Shape of an exact tile: points in its panel, and rows that meet them.
    integer, parameter, public :: exact_lanes = 8, exact_rows = 4

contains

    !> Squared distances from one row to each listed centre.
    pure subroutine exact_squares(data, row, centers, listed, squares)
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(dp), intent(in), contiguous :: centers(:, :)
        integer, intent(in), contiguous :: listed(:)
        real(dp), intent(out), contiguous :: squares(:)

        real(dp) :: total(4)
        integer :: first, last

        do first = 1, size(listed), 4
            last = min(first + 3, size(listed))
            total = four_squares(data, [row, row, row, row], centers, [listed(first), &
                listed(min(first + 1, last)), listed(min(first + 2, last)), listed(last)])
            squares(first:last) = total(:last - first + 1)
        end do
    end subroutine exact_squares

    !> Squared distance from each of the rows first..last to its own centre.
    pure subroutine exact_costs(data, first, last, centers, labels, costs)
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: first, last
        real(dp), intent(in), contiguous :: centers(:, :)
        integer, intent(in) :: labels(first:last)
        real(dp), intent(inout) :: costs(first:last)

        integer(int64) :: row, rows(4)
        real(dp) :: total(4)
        integer :: own(4)

        do row = first, last, 4
            rows = min(row + [0, 1, 2, 3], last)
            own = labels(rows)
            total = four_squares(data, rows, centers, own)
            costs(rows(4)) = total(4)
            costs(rows(3)) = total(3)
            costs(rows(2)) = total(2)
            costs(rows(1)) = total(1)
        end do
    end subroutine exact_costs

    !> Four sums at once, because one sum in order would wait on each addition.
    pure function four_squares(data, rows, centers, chosen) result(total)
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: rows(4)
        real(dp), intent(in), contiguous :: centers(:, :)
        integer, intent(in) :: chosen(4)
        real(dp) :: total(4)

        real(dp) :: scales(4)

        scales = 1
        if (data%spherical) scales = data%scales(rows)
        total = sum_in_order(data%columns, data%rows, data%x, rows, scales, centers, chosen)
    end function four_squares

    pure function sum_in_order(columns, length, x, rows, scales, centers, chosen) result(total)
        integer, intent(in) :: columns, chosen(4)
        integer(int64), intent(in) :: length, rows(4)
        real(wp), intent(in) :: x(columns, length)
        real(dp), intent(in) :: scales(4)
        real(dp), intent(in), contiguous :: centers(:, :)
        real(dp) :: total(4)

        integer, parameter :: stride = 16
        real(dp) :: terms(stride, 4)
        integer :: done, column, pair

        ! Only the additions must be in order; the terms can come in vectors.
        total = 0
        do done = 0, columns - stride, stride
            do pair = 1, 4
                !$omp simd
                do column = 1, stride
                    terms(column, pair) = term(done + column, pair)
                end do
            end do
            do column = 1, stride
                total = total + terms(column, :)
            end do
        end do
        do column = 1, mod(columns, stride)
            do pair = 1, 4
                total(pair) = total(pair) + term(columns - mod(columns, stride) + column, pair)
            end do
        end do
    contains
        pure real(dp) function term(column, pair)
            integer, intent(in) :: column, pair

            term = (x(column, rows(pair)) * scales(pair) - centers(column, chosen(pair)))**2
        end function term
    end function sum_in_order

    !> Squared Euclidean or Manhattan distances between a panel of points and some rows.
    pure subroutine exact_tiles(data, count, rows, panel, manhattan, costs)
        type(dataset), intent(in) :: data
        integer, intent(in) :: count  !< The arrays must go on to a multiple of exact_rows
        integer(int64), intent(in) :: rows(count + modulo(-count, exact_rows))
        real(dp), intent(in) :: panel(exact_lanes, data%columns)
        logical, intent(in) :: manhattan
        real(dp), intent(out) :: costs(exact_lanes, size(rows))

        real(dp) :: scales(exact_rows)
        integer :: first

        scales = 1
        do first = 1, count, exact_rows
            if (data%spherical) scales = data%scales(rows(first:first + exact_rows - 1))
            call sum_tile(data%columns, data%rows, data%x, rows(first:), scales, panel, manhattan, &
                costs(:, first:))
        end do
    end subroutine exact_tiles

    !> As in module tiles, the unrolling and the separate first column keep the sums in registers.
    pure subroutine sum_tile(columns, length, x, rows, scales, panel, manhattan, costs)
        integer, intent(in) :: columns
        integer(int64), intent(in) :: length, rows(exact_rows)
        real(wp), intent(in) :: x(columns, length)
        real(dp), intent(in) :: scales(exact_rows), panel(exact_lanes, columns)
        logical, intent(in) :: manhattan
        real(dp), intent(out) :: costs(exact_lanes, exact_rows)

        real(dp) :: total(exact_lanes, exact_rows)
        integer :: column, point, lane

        !GCC$ unroll 4
        do point = 1, exact_rows
            !$omp simd
            do lane = 1, exact_lanes
                total(lane, point) = term(x(1, rows(point)) * scales(point) - panel(lane, 1))
            end do
        end do
        do column = 2, columns
            !GCC$ unroll 4
            do point = 1, exact_rows
                !$omp simd
                do lane = 1, exact_lanes
                    total(lane, point) = total(lane, point) &
                        + term(x(column, rows(point)) * scales(point) - panel(lane, column))
                end do
            end do
        end do
        !GCC$ unroll 4
        do point = 1, exact_rows
            !$omp simd
            do lane = 1, exact_lanes
                costs(lane, point) = total(lane, point)
            end do
        end do
    contains
        pure real(dp) function term(gap)
            real(dp), intent(in) :: gap

            term = merge(abs(gap), gap**2, manhattan)
        end function term
    end subroutine sum_tile

    !> Squared distances from an unscaled row to two centres.
    pure subroutine quick_squares(columns, row, one, other, to_one, to_other)
        integer, intent(in) :: columns
        real(wp), intent(in) :: row(columns)
        real(dp), intent(in) :: one(columns), other(columns)
        real(dp), intent(out) :: to_one, to_other

        real(dp) :: one_parts(8), other_parts(8)
        integer :: done, column, part

        to_one = 0
        to_other = 0
        if (columns >= 8) then
            one_parts = 0
            other_parts = 0
            do done = 0, columns - 8, 8
                !$omp simd
                do part = 1, 8
                    one_parts(part) = one_parts(part) + (row(done + part) - one(done + part))**2
                    other_parts(part) = other_parts(part) &
                        + (row(done + part) - other(done + part))**2
                end do
            end do
            to_one = sum(one_parts(1:4) + one_parts(5:8))
            to_other = sum(other_parts(1:4) + other_parts(5:8))
        end if
        do column = columns - mod(columns, 8) + 1, columns
            to_one = to_one + (row(column) - one(column))**2
            to_other = to_other + (row(column) - other(column))**2
        end do
    end subroutine quick_squares

    pure function quick_square_between(columns, one, other) result(total)
        integer, intent(in) :: columns
        real(dp), intent(in) :: one(columns), other(columns)
        real(dp) :: total

        integer :: column

        total = 0
        !$omp simd reduction(+:total)
        do column = 1, columns
            total = total + (one(column) - other(column))**2
        end do
    end function quick_square_between
end module distances
