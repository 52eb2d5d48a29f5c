!> The range of the caller's values, before anything is known about them.
module ranges
    use kinds, only: dp, int64, wp
    implicit none (type, external)
    private
    public :: find_extremes

contains

    !> Unless every value is finite, the range is the widest that float64 holds.
    subroutine find_extremes(length, values, threads, low, high)
        integer(int64), intent(in) :: length
        real(wp), intent(in) :: values(length)
        integer, intent(in) :: threads
        real(dp), intent(out) :: low, high

        integer(int64), parameter :: stride = 2**16
        integer(int64) :: first
        real(wp) :: least, greatest
        integer :: faults

        least = huge(least)
        greatest = -huge(least)
        faults = 0
        if (threads == 1) then
            call widen(length, values, least, greatest, faults)
        else
            !$omp parallel do num_threads(threads) &
            !$omp reduction(min:least) reduction(max:greatest) reduction(ior:faults)
            do first = 1, length, stride
                call widen(min(stride, length - first + 1), values(first:), least, greatest, faults)
            end do
        end if
        low = merge(real(least, dp), -huge(low), faults == 0)
        high = merge(real(greatest, dp), huge(high), faults == 0)
    end subroutine find_extremes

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
