!> A batch of rows to search: what is asked about them, what is found, and one thread's room.
module batches
    use kinds, only: int8, int16, int32, int64, sp
    use quantization, only: rounding
    use ranking, only: most_points, most_ranks
    implicit none (type, external)
    private
    public :: fill_batch

    integer, parameter, public :: most_rows = most_points
    integer, parameter, public :: most_wanted = 64

    !> Hartigan-Wong ranks centres by the root of the cost of joining them, distance / sqrt(1 + q).
    !> The row's share q of a cluster is its relative_weight times the cluster's entry here.
    type, public :: joining_costs
        real(sp), pointer, contiguous :: shares(:) => null()     !< By place: heaviest row / cluster
        real(sp), pointer, contiguous :: discounts(:) => null()  !< By slot: half its greatest share
    end type joining_costs

    type, public :: search_request
        integer :: wanted = 1
        integer :: depth = 2  !< Ranks to keep: one more than wanted, or two to settle ties cheaply
        logical :: with_bounds = .false.  !< Whether to use and renew the rows' lower bounds
        !> How many centres each row's bounds exclude: 0 in a first pass, which has no bounds yet.
        integer :: exclusions = 0
        logical :: by_joining = .false.
        type(joining_costs) :: joining
    end type search_request

    type, public :: batch
        ! What the caller fills in
        type(search_request) :: request
        integer :: count
        integer(int64) :: row(most_rows)
        integer :: excluded(most_rows, 2)
        real(sp) :: weight(most_rows)  !< Only to rank by joining
        ! What a search finds. If more than two centres are wanted, rank 2 here is the last of them.
        integer :: center(most_rows, 2)
        real(sp) :: lower(most_rows, most_ranks)  !< No centre of this rank or after is nearer
        real(sp) :: upper(most_rows, 2)           !< The centre of this rank is no further
        real(sp) :: runner_up(most_rows)          !< Like the last `lower`, for the groups screened
        ! Working state
        integer :: capacity  !< Few enough rows to stay in cache
        integer :: first_groups(most_rows, 2)
        real(sp) :: error(most_rows), unscreened(most_rows)
        type(rounding) :: rounded(most_rows)  !< For the integer screen, as is the next
        logical :: has_point(most_rows)       !< Whether the row is in `points` too
        integer(int32), pointer, contiguous :: key(:, :) => null()  !< By row and rank
        real(sp), pointer, contiguous :: points(:, :) => null()
        integer(int16), pointer, contiguous :: digits(:, :) => null()
        integer(int8), pointer, contiguous :: bytes(:, :) => null()
        integer, pointer, contiguous :: queues(:, :) => null(), candidates(:) => null()
    end type batch

contains

    !> Takes as many consecutive rows as fit.
    pure subroutine fill_batch(self, first, last)
        type(batch), intent(inout) :: self
        integer(int64), intent(in) :: first, last

        integer :: member

        self%count = int(min(last - first + 1, int(self%capacity, int64)))
        do member = 1, self%count
            self%row(member) = first - 1 + member
        end do
    end subroutine fill_batch
end module batches
