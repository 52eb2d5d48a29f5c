!> How far the centres have moved, and bounds on distances that allow for it.
!>
!> A bound is stored together with its centre's total drift so far. Reading it against the total at
!> a later time then loosens it by what happened in between, with no pass to update it.
module drifts
    use arenas, only: arena, take
    use error_bounds, only: far_away, underflow_error
    use kinds, only: dp, int64, sp
    use screens, only: float_screen, square_moved
    implicit none (type, external)
    private
    public :: lay_out_drift, start_drift, measure_drift, settle_drift
    public :: advanced, stored_lower, stored_upper

    !> Relative allowance for the rounding of a few float32 operations.
    real(sp), parameter, public :: slack = 4 * epsilon(1.0_sp)

    type, public :: center_drift
        !> Read only. Its points are the snapshots: where each centre was when it was last frozen.
        type(float_screen) :: screen
        real(sp), pointer, contiguous :: total(:) => null()  !< From snapshot to snapshot, summed
        !> From snapshot to centre. Successive transfers point in different directions, so this
        !> grows far more slowly than the sum of their lengths.
        real(sp), pointer, contiguous :: recent(:) => null()
    end type center_drift

contains

    subroutine lay_out_drift(self, memory, centers)
        type(center_drift), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer, intent(in) :: centers

        call take(memory, self%total, [integer(int64) :: centers])
        call take(memory, self%recent, [integer(int64) :: centers])
    end subroutine lay_out_drift

    subroutine start_drift(self, screen)
        type(center_drift), intent(inout) :: self
        type(float_screen), intent(in) :: screen

        self%screen = screen
        self%total = 0
        self%recent = 0
    end subroutine start_drift

    !> Records that a centre has moved.
    subroutine measure_drift(self, center, position)
        type(center_drift), intent(inout) :: self
        integer, intent(in) :: center
        real(dp), intent(in), contiguous :: position(:)

        real(sp) :: square

        square = square_moved(self%screen, center, position)
        ! A step of far_away voids every bound, and a longer one could overflow.
        self%recent(center) = min(sqrt(square) * (2 - self%screen%error%below) &
            + merge(underflow_error, 0.0_sp, square > 0), far_away) * (1 + slack)
    end subroutine measure_drift

    !> For a centre that has a new snapshot.
    subroutine settle_drift(self, center)
        type(center_drift), intent(inout) :: self
        integer, intent(in) :: center

        self%total(center) = advanced(self%total(center), self%recent(center))
        self%recent(center) = 0
    end subroutine settle_drift

    !> total + step, rounded up.
    elemental real(sp) function advanced(total, step)
        real(sp), intent(in) :: total, step

        advanced = total
        if (step > 0) advanced = (total + step) * (1 + slack)
    end function advanced

    !> Read it by subtracting the total drift.
    elemental real(sp) function stored_lower(distance, total)
        real(sp), intent(in) :: distance, total

        stored_lower = (distance + total) * (1 - slack)
    end function stored_lower

    !> Read it by adding the total drift.
    elemental real(sp) function stored_upper(distance, total)
        real(sp), intent(in) :: distance, total

        stored_upper = distance * (1 + slack) - total * (1 - slack)
    end function stored_upper
end module drifts
