!> Makes a call return every few milliseconds, so that Python can see Ctrl-C and call again.
!> No result depends on where a call pauses.
module pacing
    use kinds, only: int64
    use tuning, only: chosen, path_steps, time_between_pauses
    implicit none (type, external)
    private
    public :: next_pause, is_due, is_due_at, now

    type, public :: timer
        integer(int64) :: deadline
        integer :: steps            !< That are left; finite only in tests
    end type timer

contains

    function next_pause() result(clock)
        type(timer) :: clock

        clock%deadline = now() + time_between_pauses
        clock%steps = chosen(path_steps, huge(1))
    end function next_pause

    !> Ask after each step, never before the first, so that every call makes progress.
    logical function is_due(clock)
        type(timer), intent(inout) :: clock

        clock%steps = clock%steps - 1
        is_due = now() > clock%deadline .or. clock%steps <= 0
    end function is_due

    !> The same for steps so short that only some should read the clock.
    logical function is_due_at(step, clock)
        integer(int64), intent(in) :: step
        type(timer), intent(inout) :: clock

        is_due_at = mod(step, 32_int64) == 0
        if (is_due_at) is_due_at = is_due(clock)
    end function is_due_at

    !> In nanoseconds, as gfortran counts for a 64-bit argument.
    integer(int64) function now()
        call system_clock(now)
    end function now
end module pacing
