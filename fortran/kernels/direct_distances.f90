!> Exact costs between a panel of rows, one in each lane, and every centre.
!>
!> With few columns or centres, taking them all is quicker than any screen. They are summed as
!> exact_squares sums them, so no call is too close.
module direct_distances
    use datasets, only: dataset
    use kinds, only: dp, int64, tile_points, wp
    implicit none (type, external)
    private
    public :: panel_rows, measure_directly, rank_costs

    integer, parameter, public :: wide_lanes = 8

contains

    !> The rows from `first` on. Lanes beyond the last repeat it.
    pure function panel_rows(first, last) result(rows)
        integer(int64), intent(in) :: first, last
        integer(int64) :: rows(wide_lanes)

        integer :: lane

        rows = min(first + [(lane, lane=0, wide_lanes - 1)], last)
    end function panel_rows

    !> Squared or Manhattan distances.
    pure subroutine measure_directly(data, rows, count, centers, manhattan, panel, costs)
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: rows(wide_lanes)
        integer, intent(in) :: count
        real(dp), intent(in) :: centers(data%columns, count)
        logical, intent(in) :: manhattan
        real(dp), intent(out) :: panel(wide_lanes, data%columns)  !< Scratch
        real(dp), intent(out) :: costs(wide_lanes, count + tile_points)

        real(dp) :: total(wide_lanes, tile_points), factors(wide_lanes)
        integer :: columns, done, column, point, lane

        columns = data%columns
        call gather(data%x, panel)
        if (data%spherical) then
            factors = data%scales(rows)
            do column = 1, columns
                panel(:, column) = panel(:, column) * factors
            end do
        end if
        do done = 0, count - 1, tile_points
            include "tile.inc"
            !GCC$ unroll 8
            do point = 1, tile_points
                !$omp simd
                do lane = 1, wide_lanes
                    costs(lane, done + point) = total(lane, point)
                end do
            end do
        end do
    contains
        pure subroutine gather(x, panel)
            real(wp), intent(in) :: x(columns, data%rows)
            real(dp), intent(out) :: panel(wide_lanes, columns)

            real(wp) :: values(wide_lanes)
            integer :: column, lane

            do column = 1, columns
                !GCC$ unroll 8
                do lane = 1, wide_lanes
                    values(lane) = x(column, rows(lane))
                end do
                !$omp simd
                do lane = 1, wide_lanes
                    panel(lane, column) = values(lane)
                end do
            end do
        end subroutine gather

        pure real(dp) function term(lane, point, column)
            integer, intent(in) :: lane, point, column

            associate (gap => panel(lane, column) - centers(column, min(done + point, count)))
                term = merge(abs(gap), gap**2, manhattan)
            end associate
        end function term
    end subroutine measure_directly

    !> Each lane's least costs in order, and their centres from 0, the lowest-numbered first on a
    !> tie. A rank that no finite cost fills has centre -1.
    pure subroutine rank_costs(count, costs, wanted, least, nearest)
        integer, intent(in) :: count, wanted
        real(dp), intent(in) :: costs(wide_lanes, 0:count - 1)
        real(dp), intent(out) :: least(wide_lanes, wanted)
        integer(int64), intent(out) :: nearest(wide_lanes, wanted)  !< As wide as a comparison

        real(dp) :: lowest(wide_lanes), cost
        integer(int64) :: owner(wide_lanes), center, number
        integer :: rank, lane

        lowest = huge(cost)
        owner = -1
        do center = 0, count - 1
            if (center < wanted) then
                least(:, center + 1) = huge(cost)
                nearest(:, center + 1) = -1
            end if
            do rank = min(wanted, int(center) + 1), 2, -1
                !$omp simd private(cost, number)
                do lane = 1, wide_lanes
                    cost = costs(lane, center)
                    number = chosen(cost < least(lane, rank), center, nearest(lane, rank))
                    nearest(lane, rank) = chosen(cost < least(lane, rank - 1), &
                        nearest(lane, rank - 1), number)
                    least(lane, rank) = min(least(lane, rank), max(least(lane, rank - 1), cost))
                end do
            end do
            !$omp simd
            do lane = 1, wide_lanes
                owner(lane) = chosen(costs(lane, center) < lowest(lane), center, owner(lane))
                lowest(lane) = min(lowest(lane), costs(lane, center))
                least(lane, 1) = lowest(lane)
                nearest(lane, 1) = owner(lane)
            end do
        end do
    end subroutine rank_costs

    !> As merge, but it reads both values first, without which gfortran does not vectorise it.
    pure integer(int64) function chosen(condition, if_true, if_false)
        logical, value :: condition
        integer(int64), value :: if_true, if_false

        chosen = merge(if_true, if_false, condition)
    end function chosen
end module direct_distances
