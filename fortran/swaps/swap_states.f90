!> A partition as the swap search keeps it: each cluster lists its rows, so that work on a few
!> clusters costs nothing for the rest.
module swap_states
    use arenas, only: arena, take
    use distances, only: quick_square_between
    use kinds, only: dp, int64
    implicit none (type, external)
    private
    public :: lay_out_swap_state, start_swap_state, link_row, read_labels
    public :: ward_cost, square_between_centers

    type, public :: swap_state
        integer :: count  !< Clusters
        integer(int64) :: stream  !< Of random bits; never 0
        integer, pointer, contiguous :: next(:) => null()  !< By row: another of its cluster, or 0

        ! By cluster
        integer, pointer, contiguous :: first(:) => null()  !< Row
        real(dp), pointer, contiguous :: centers(:, :) => null(), weights(:) => null(), &
            inertias(:) => null()
        real(dp), pointer, contiguous :: merge_costs(:) => null()  !< Ward's, with a near cluster
        !> What a second centre would gain, roughly, and a row to put it on.
        real(dp), pointer, contiguous :: split_gains(:) => null()
        integer, pointer, contiguous :: split_seeds(:) => null()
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
        call take(memory, self%split_gains, [integer(int64) :: count])
        call take(memory, self%split_seeds, [integer(int64) :: count])
        call take(memory, self%additions, [integer(int64) :: count])
        call take(memory, self%removals, [integer(int64) :: count])
    end subroutine lay_out_swap_state

    subroutine link_row(self, row, cluster)
        type(swap_state), intent(inout) :: self
        integer, intent(in) :: row, cluster

        self%next(row) = self%first(cluster)
        self%first(cluster) = row
    end subroutine link_row

    !> Every cluster must have a row, and every row some weight. Clusters count from 0 here.
    subroutine start_swap_state(self, labels, centers, weights, inertias, neighbors, seed)
        type(swap_state), intent(inout) :: self
        integer, intent(in) :: labels(:), neighbors(:)
        real(dp), intent(in) :: centers(:, :), weights(:), inertias(:)
        integer(int64), intent(in) :: seed

        integer :: row, cluster

        self%stream = ior(seed, 1_int64)
        self%first = 0
        do row = size(labels), 1, -1
            call link_row(self, row, labels(row) + 1)
        end do
        self%centers = centers
        self%weights = weights
        self%inertias = inertias
        self%additions = 0
        self%removals = 0
        do cluster = 1, self%count
            self%merge_costs(cluster) = ward_cost(self, cluster, neighbors(cluster) + 1)
        end do
    end subroutine start_swap_state

    pure subroutine read_labels(self, labels)
        type(swap_state), intent(in) :: self
        integer, intent(out) :: labels(:)  !< From 0

        integer :: cluster, row

        do cluster = 1, self%count
            row = self%first(cluster)
            do while (row > 0)
                labels(row) = cluster - 1
                row = self%next(row)
            end do
        end do
    end subroutine read_labels

    !> What merging two clusters adds to the inertia (Ward 1963).
    pure real(dp) function ward_cost(self, one, other)
        type(swap_state), intent(in) :: self
        integer, intent(in) :: one, other

        ward_cost = self%weights(one) / (self%weights(one) + self%weights(other)) &
            * self%weights(other) * square_between_centers(self, one, other)
    end function ward_cost

    pure real(dp) function square_between_centers(self, one, other) result(square)
        type(swap_state), intent(in) :: self
        integer, intent(in) :: one, other

        square = quick_square_between(size(self%centers, 1), self%centers(:, one), self%centers(:, &
            other))
    end function square_between_centers
end module swap_states
