!> How far the centres have moved, and bounds on distances that allow for it.
!>
!> A bound is banked together with its centre's travel so far. Reading it against the travel at
!> a later time then loosens it by what happened in between, with no pass to update it.
module drifts
    use arenas, only: arena, take
    use distances, only: quick_square_between
    use kinds, only: dp, int64, sp
    use screens, only: far_away, screen, stage_center
    implicit none (type, external)
    private
    public :: lay_out_drift, start_drift, measure_drift, move_anchors
    public :: advanced, bank_lower, bank_upper

    !> Relative allowance for the rounding of a few float32 operations.
    real(sp), parameter, public :: slack = 4 * epsilon(1.0_sp)

    type, public :: drift
        real(dp) :: scale
        real(dp), pointer, contiguous :: anchors(:, :) => null()  !< Each centre's recent position
        real(sp), pointer, contiguous :: travel(:) => null()      !< Length of the anchor's path
        !> Distance from anchor to centre. Successive transfers point in different directions,
        !> so this grows far more slowly than the sum of their lengths.
        real(sp), pointer, contiguous :: stray(:) => null()
    end type drift

contains

    subroutine lay_out_drift(self, memory, columns, centers)
        type(drift), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer, intent(in) :: columns, centers

        call take(memory, self%anchors, [integer(int64) :: columns, centers])
        call take(memory, self%travel, [integer(int64) :: centers])
        call take(memory, self%stray, [integer(int64) :: centers])
    end subroutine lay_out_drift

    subroutine start_drift(self, centers, scale)
        type(drift), intent(inout) :: self
        real(dp), intent(in), contiguous :: centers(:, :)
        real(dp), intent(in) :: scale

        self%scale = scale
        self%anchors = centers
        self%travel = 0
        self%stray = 0
    end subroutine start_drift

    !> Records that a centre has moved.
    subroutine measure_drift(self, center, position)
        type(drift), intent(in) :: self
        integer, intent(in) :: center
        real(dp), intent(in), contiguous :: position(:)

        real(dp) :: square

        square = quick_square_between(size(position), position, self%anchors(:, center))
        ! A step of far_away voids every bound, and a longer one could overflow.
        self%stray(center) = min(real(sqrt(square) * self%scale, sp), far_away) * (1 + slack)
    end subroutine measure_drift

    !> Brings every anchor, and its point in the screen if given, to its centre.
    subroutine move_anchors(self, centers, view)
        type(drift), intent(inout) :: self
        real(dp), intent(in), contiguous :: centers(:, :)
        type(screen), intent(in), optional :: view

        integer :: center

        do center = 1, size(centers, 2)
            if (self%stray(center) == 0) cycle
            call copy(centers(:, center), self%anchors(:, center))
            if (present(view)) call stage_center(view, center, centers(:, center))
            self%travel(center) = advanced(self%travel(center), self%stray(center))
            self%stray(center) = 0
        end do
    contains
        subroutine copy(position, anchor)
            real(dp), intent(in) :: position(size(centers, 1))
            real(dp), intent(out) :: anchor(size(centers, 1))

            anchor = position
        end subroutine copy
    end subroutine move_anchors

    !> travel + step, rounded up.
    elemental function advanced(travel, step) result(further)
        real(sp), intent(in) :: travel, step
        real(sp) :: further

        further = travel
        if (step > 0) further = (travel + step) * (1 + slack)
    end function advanced

    !> Read it as banked - travel.
    elemental function bank_lower(distance, travel) result(banked)
        real(sp), intent(in) :: distance, travel
        real(sp) :: banked

        banked = (distance + travel) * (1 - slack)
    end function bank_lower

    !> Read it as banked + travel.
    elemental function bank_upper(distance, travel) result(banked)
        real(sp), intent(in) :: distance, travel
        real(sp) :: banked

        banked = distance * (1 + slack) - travel * (1 - slack)
    end function bank_upper
end module drifts
