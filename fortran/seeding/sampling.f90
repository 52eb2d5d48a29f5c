!> Draws rows in proportion to their weighted cost. Sums have a fixed order, so that every CPU
!> draws the same ones. Empty weights stand for ones.
module sampling
    use distances, only: quick_dot
    use kinds, only: dp, int64
    use loops, only: loop, loop_chunk, run_loop
    implicit none (type, external)
    private
    public :: draw_sample, row_at

    integer, parameter, public :: section_rows = 4096  !< Summed together, and drawn from together
    integer, parameter :: stride = 32                  !< Rows that are passed over at once

    type, extends(loop) :: drawing
        real(dp), pointer, contiguous :: costs(:) => null(), weights(:) => null()
        real(dp), pointer, contiguous :: fractions(:) => null(), new_weights(:) => null()
        real(dp), pointer, contiguous :: totals(:) => null()  !< Before each section, and in all
        integer(int64), pointer, contiguous :: rows(:) => null()
        real(dp) :: stratum = 0  !< While it is 0, the sections are only summed
    contains
        procedure :: body => draw_from_section
    end type drawing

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
    subroutine draw_sample(costs, weights, fractions, threads, totals, rows, new_weights, count)
        real(dp), intent(in), target, contiguous :: costs(:), weights(:)
        real(dp), intent(in), target, contiguous :: fractions(:)  !< Where in each stratum to draw
        integer, intent(in) :: threads
        real(dp), intent(out), target, contiguous :: totals(:)  !< One more than the sections
        integer(int64), intent(out), target :: rows(size(fractions, kind=int64))
        real(dp), intent(out), target :: new_weights(size(rows, kind=int64))
        integer(int64), intent(out) :: count

        type(drawing) :: work
        integer(int64) :: entry

        work = drawing(costs=costs, weights=weights, fractions=fractions, totals=totals, &
            rows=rows, new_weights=new_weights)
        call run_loop(work, 1_int64, size(costs, kind=int64), section_rows, threads)
        totals(1) = 0
        do entry = 2, size(totals, kind=int64)
            totals(entry) = totals(entry - 1) + totals(entry)
        end do
        work%stratum = totals(size(totals)) / size(rows, kind=int64)
        rows = -1
        if (work%stratum > 0) call run_loop(work, 1_int64, size(costs, kind=int64), section_rows, &
            threads)
        count = 0
        do entry = 1, size(rows, kind=int64)
            rows(count + 1) = rows(entry)
            new_weights(count + 1) = new_weights(entry)
            count = count + merge(1, 0, rows(entry) >= 0)
        end do
    end subroutine draw_sample

    subroutine draw_from_section(self, chunk)
        class(drawing), intent(inout) :: self
        type(loop_chunk), intent(in) :: chunk

        real(dp), parameter :: ones(section_rows) = 1

        if (size(self%weights, kind=int64) > 0) then
            call draw(int(chunk%last - chunk%first + 1), self%costs(chunk%first:), &
                self%weights(chunk%first:), self%totals(chunk%first / section_rows + 1:))
        else
            call draw(int(chunk%last - chunk%first + 1), self%costs(chunk%first:), ones, &
                self%totals(chunk%first / section_rows + 1:))
        end if
    contains
        !> A row goes in the place of the first stratum that draws it.
        subroutine draw(length, costs, weights, ends)
            integer, intent(in) :: length
            real(dp), intent(in) :: costs(length), weights(length)
            real(dp), intent(inout) :: ends(2)

            integer(int64) :: next, before
            real(dp) :: running, passed, level
            integer :: start, row

            if (self%stratum == 0) then
                ends(2) = quick_dot(length, costs, weights)
                return
            end if
            next = max(1_int64, int(ends(1) / self%stratum, int64) - 1)
            do while (level_of(next, huge(level)) < ends(1))
                next = next + 1
            end do
            level = level_of(next, ends(2))
            passed = ends(1)
            do start = 1, length, stride
                running = passed
                passed = passed + quick_dot(min(stride, length - start + 1), costs(start:), &
                    weights(start:))
                do row = start, merge(min(start + stride - 1, length), 0, passed > level)
                    running = running + costs(row) * weights(row)
                    if (running <= level .or. costs(row) * weights(row) == 0) cycle
                    before = next
                    do while (running > level)
                        next = next + 1
                        level = level_of(next, ends(2))
                    end do
                    self%rows(before) = chunk%first + row - 2
                    self%new_weights(before) = (next - before) * self%stratum / costs(row)
                end do
            end do
        end subroutine draw

        !> Where a stratum draws, unless that is not below a limit.
        pure real(dp) function level_of(stratum, limit) result(level)
            integer(int64), intent(in) :: stratum
            real(dp), intent(in) :: limit

            level = huge(level)
            if (stratum > size(self%rows, kind=int64)) return
            level = (stratum - 1 + self%fractions(stratum)) * self%stratum
            if (level >= limit) level = huge(level)
        end function level_of
    end subroutine draw_from_section
end module sampling
