!> Orders the centres so that neighbours share a group, which lets one bound cover them all.
!> The order changes speed only.
module grouping
    use kinds, only: dp, int64
    use tuning, only: grouping_rounds, most_values_regrouped
    implicit none (type, external)
    private
    public :: order_by_proximity, put_lowest_first

contains

    !> Permutes `order` so that each run of `span` centres is compact, by repeated balanced 2-means.
    pure recursive subroutine order_by_proximity(centers, span, order, heights, axis)
        real(dp), intent(in), contiguous :: centers(:, :)
        integer, intent(in) :: span
        integer, intent(inout), contiguous :: order(:)
        real(dp), intent(out), contiguous :: heights(:)  !< Scratch, one for each centre
        real(dp), intent(out), contiguous :: axis(:)     !< Scratch, one for each column

        integer :: left, round, place

        if (size(order) <= span) return
        left = span * ((size(order) + span - 1) / span / 2)
        axis = centers(:, order(1)) - centers(:, order(size(order)))
        do round = 1, merge(grouping_rounds, 1, size(centers, kind=int64) < most_values_regrouped)
            do place = 1, size(order)
                heights(place) = height_along(axis, centers(:, order(place)), centers(:, order(1)))
            end do
            call put_lowest_first(heights(:size(order)), order, left)
            axis = 0
            do place = 1, size(order)
                axis = axis + (centers(:, order(place)) - centers(:, order(1))) &
                    * merge(-1.0_dp / left, 1.0_dp / (size(order) - left), place <= left)
            end do
        end do
        call order_by_proximity(centers, span, order(:left), heights, axis)
        call order_by_proximity(centers, span, order(left + 1:), heights, axis)
    end subroutine order_by_proximity

    pure function height_along(axis, point, origin) result(height)
        real(dp), intent(in), contiguous :: axis(:), point(:), origin(:)
        real(dp) :: height

        integer :: column

        height = 0
        !$omp simd reduction(+:height)
        do column = 1, size(axis)
            height = height + axis(column) * (point(column) - origin(column))
        end do
    end function height_along

    !> Hoare's selection: moves the `count` lowest heights, and their centres, to the front.
    pure subroutine put_lowest_first(heights, order, count)
        real(dp), intent(inout) :: heights(:)
        integer, intent(inout) :: order(:)
        integer, intent(in) :: count

        real(dp) :: pivot, height
        integer :: first, last, up, down, center

        first = 1
        last = size(order)
        do while (first < last)
            pivot = heights(count)
            up = first
            down = last
            do while (up <= down)
                do while (heights(up) < pivot)
                    up = up + 1
                end do
                do while (heights(down) > pivot)
                    down = down - 1
                end do
                if (up > down) exit
                height = heights(up)
                heights(up) = heights(down)
                heights(down) = height
                center = order(up)
                order(up) = order(down)
                order(down) = center
                up = up + 1
                down = down - 1
            end do
            if (down < count) first = up
            if (count < up) last = down
        end do
    end subroutine put_lowest_first
end module grouping
