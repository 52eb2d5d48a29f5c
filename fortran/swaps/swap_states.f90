!> A partition as the swap search keeps it: each cluster lists its rows, so that work on a few
!> clusters costs nothing for the rest.
module swap_states
    use arenas, only: arena, take
    use kinds, only: dp, int64
    implicit none (type, external)
    private
    public :: lay_out_swap_state, link_row, uniform

    type, public :: swap_state
        integer :: count  !< Clusters
        integer, pointer, contiguous :: next(:) => null()  !< By row: another of its cluster, or 0

        ! By cluster
        integer, pointer, contiguous :: first(:) => null()  !< Row
        real(dp), pointer, contiguous :: centers(:, :) => null(), weights(:) => null(), &
            inertias(:) => null()
        real(dp), pointer, contiguous :: merge_costs(:) => null()  !< Ward's, with a near cluster
        !> Since it last changed: tries to add a centre in it, and to remove its own.
        integer, pointer, contiguous :: additions(:) => null(), removals(:) => null()
    end type swap_state

contains

    subroutine lay_out_swap_state(self, memory, rows, columns, count)
        type(swap_state), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer, intent(in) :: rows, columns, count

        self%count = count
        call take(memory, self%next, [integer(int64) :: rows])
        call take(memory, self%first, [integer(int64) :: count])
        call take(memory, self%centers, [integer(int64) :: columns, count])
        call take(memory, self%weights, [integer(int64) :: count])
        call take(memory, self%inertias, [integer(int64) :: count])
        call take(memory, self%merge_costs, [integer(int64) :: count])
        call take(memory, self%additions, [integer(int64) :: count])
        call take(memory, self%removals, [integer(int64) :: count])
    end subroutine lay_out_swap_state

    subroutine link_row(self, row, cluster)
        type(swap_state), intent(inout) :: self
        integer, intent(in) :: row, cluster

        self%next(row) = self%first(cluster)
        self%first(cluster) = row
    end subroutine link_row

    !> The next number in [0, 1) from Marsaglia's xorshift generator (2003).
    real(dp) function uniform(stream)
        integer(int64), intent(inout) :: stream  !< Not 0

        stream = ieor(stream, shiftl(stream, 13))
        stream = ieor(stream, shiftr(stream, 7))
        stream = ieor(stream, shiftl(stream, 17))
        uniform = shiftr(stream, 11) * 2.0_dp**(-53)
    end function uniform
end module swap_states
