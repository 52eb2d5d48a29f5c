!> Draws rows in proportion to their weighted cost. Sums have a fixed order, so that every CPU
!> draws the same ones. Empty weights stand for ones.
module sampling
    use distances, only: quick_dot
    use kinds, only: dp, int64
    implicit none (type, external)
    private
    public :: draw_sample, row_at

    integer, parameter :: stride = 32  !< Rows that are passed over at once

contains

    pure real(dp) function term(costs, weights, row)
        real(dp), intent(in), contiguous :: costs(:), weights(:)
        integer(int64), intent(in) :: row

        term = costs(row)
        if (size(weights, kind=int64) > 0) term = term * weights(row)
    end function term

    !> The row at which the running total passes `position`. Should rounding carry that past the
    !> end, the last row with any cost.
    pure subroutine row_at(costs, weights, position, found, left)
        real(dp), intent(in), contiguous :: costs(:), weights(:)
        real(dp), intent(in) :: position
        integer(int64), intent(out) :: found
        real(dp), intent(out) :: left  !< Of the position, at the start of that row

        integer(int64) :: row
        real(dp) :: running

        found = 1
        left = position
        running = position
        do row = 1, size(costs, kind=int64)
            if (term(costs, weights, row) == 0) cycle
            found = row
            left = running
            running = running - term(costs, weights, row)
            if (running < 0) exit
        end do
    end subroutine row_at

    !> Cuts the total into equal strata and draws a row from each. Returns the distinct rows,
    !> from 0, with weights under which their costs sum to the total; none if that is 0.
    pure subroutine draw_sample(costs, weights, fractions, rows, new_weights, count, total)
        real(dp), intent(in), contiguous :: costs(:), weights(:)
        real(dp), intent(in), contiguous :: fractions(:)  !< Where in each stratum to draw
        integer(int64), intent(out) :: rows(size(fractions, kind=int64)), count
        real(dp), intent(out) :: new_weights(size(fractions, kind=int64)), total

        integer(int64) :: first, row, drawn, strata, before
        real(dp) :: stratum, running, passed, level

        total = 0
        do first = 1, size(costs, kind=int64), stride
            total = total + stride_total(first)
        end do
        strata = size(fractions, kind=int64)
        stratum = total / strata
        count = 0
        drawn = 0
        passed = 0
        level = fractions(1) * stratum
        do first = 1, size(costs, kind=int64), stride
            running = passed
            passed = passed + stride_total(first)
            if (.not. passed > level) cycle
            do row = first, min(first + stride - 1, size(costs, kind=int64))
                running = running + term(costs, weights, row)
                if (.not. running > level) cycle
                if (term(costs, weights, row) == 0) cycle
                before = drawn
                do while (running > level)
                    drawn = drawn + 1
                    level = huge(level)
                    if (drawn < strata) level = (drawn + fractions(drawn + 1)) * stratum
                end do
                count = count + 1
                rows(count) = row - 1
                new_weights(count) = (drawn - before) * stratum / costs(row)
            end do
        end do
    contains
        pure real(dp) function stride_total(first)
            integer(int64), intent(in) :: first

            real(dp), parameter :: ones(stride) = 1

            associate (length => int(min(int(stride, int64), size(costs, kind=int64) - first + 1)))
                if (size(weights, kind=int64) > 0) then
                    stride_total = quick_dot(length, costs(first:), weights(first:))
                else
                    stride_total = quick_dot(length, costs(first:), ones)
                end if
            end associate
        end function stride_total
    end subroutine draw_sample
end module sampling
