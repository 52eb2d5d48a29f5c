!> The range of the caller's values, before anything is known about them.
module ranges
    use kinds, only: dp, int64, wp
    use loops, only: loop, loop_chunk, run_loop
    use tuning, only: values_in_a_chunk
    implicit none (type, external)
    private
    public :: find_extremes

    type, extends(loop) :: range_search
        real(wp), pointer, contiguous :: values(:) => null()
        real(wp), pointer, contiguous :: least(:) => null(), greatest(:) => null()  !< By thread
    contains
        procedure :: body => widen_by_chunk
    end type range_search

contains

    !> Unless every value is finite, the range is the widest that float64 holds.
    subroutine find_extremes(length, values, threads, low, high)
        integer(int64), intent(in) :: length
        real(wp), intent(in), target :: values(length)
        integer, intent(in) :: threads
        real(dp), intent(out) :: low, high

        real(wp), target :: least(threads), greatest(threads)
        type(range_search) :: work

        least = huge(least)
        greatest = -huge(least)
        work = range_search(values=values, least=least, greatest=greatest)
        call run_loop(work, 1_int64, length, values_in_a_chunk, threads)
        low = merge(-huge(low), real(minval(least), dp), work%cancelled)
        high = merge(huge(high), real(maxval(greatest), dp), work%cancelled)
    end subroutine find_extremes

    subroutine widen_by_chunk(self, chunk)
        class(range_search), intent(inout) :: self
        type(loop_chunk), intent(in) :: chunk

        integer :: faults

        faults = 0
        call widen(chunk%last - chunk%first + 1, self%values(chunk%first:), &
            self%least(chunk%thread), self%greatest(chunk%thread), faults)
        if (faults /= 0) self%cancelled = .true.
    end subroutine widen_by_chunk

    pure subroutine widen(length, values, least, greatest, faults)
        integer(int64), intent(in) :: length
        real(wp), intent(in) :: values(length)
        real(wp), intent(inout) :: least, greatest
        integer, intent(inout) :: faults

        integer(int64) :: entry

        do entry = 1, length
            least = min(least, values(entry))
            greatest = max(greatest, values(entry))
            faults = ior(faults, merge(0, 1, abs(values(entry)) <= huge(least)))
        end do
    end subroutine widen
end module ranges
